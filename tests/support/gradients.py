"""The gradients of a recipe's first step. Under torchrun: gradients.py RECIPE OUTPUT_FILE."""

import sys
from contextlib import closing

import torch

from vil_train import distributed
from vil_train.checkpoints.initialization import load_initial_checkpoint
from vil_train.loop import accumulate_gradients, unfreeze_trained_modules
from vil_train.recipe_loader import load_recipe
from vil_train.stages.factory import create_stage


def save_first_gradients(recipe_path, output_path):
    with distributed.open_process_group("cpu"):
        recipe = load_recipe(str(recipe_path))
        network, settings = load_initial_checkpoint(recipe).network, recipe.stages[0]
        with closing(create_stage(network, recipe, settings)) as stage:
            parameters = unfreeze_trained_modules(network, stage)
            accumulate_gradients(stage, settings, "seed", 0)
        distributed.sum_gradients(parameters)
        if distributed.get_rank() == 0:
            gradients = [parameter.grad.flatten() for parameter in parameters]
            torch.save(torch.cat(gradients), output_path)


if __name__ == "__main__":
    save_first_gradients(*sys.argv[1:])
