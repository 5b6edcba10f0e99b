"""One folder for each kind of network, and two for what the kinds over tokens and over characters share."""
