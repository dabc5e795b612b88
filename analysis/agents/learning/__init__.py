"""The network, the learning algorithms and their hyperparameters. Nothing here reads or writes a file."""
