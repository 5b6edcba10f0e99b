"""Train, score and run models on gecforge datasets."""
