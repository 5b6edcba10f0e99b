"""What the crawler knows of each site, one file a site."""
