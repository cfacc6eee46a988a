"""The networks as torch defines them: for training, for GPUs, and for the paper's model."""
