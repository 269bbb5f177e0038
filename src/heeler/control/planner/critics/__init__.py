"""The costs of rollouts. Each gives one number a sample, summed over the steps."""
