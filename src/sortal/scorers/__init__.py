"""What a fitted classifier needs in order to predict and explain. Nothing here imports a solver."""
