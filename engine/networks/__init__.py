"""The networks. This package and the torch runtime are the only parts of the engine that import torch."""
