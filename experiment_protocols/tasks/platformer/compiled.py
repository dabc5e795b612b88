"""The rules under numba. A `@kernel` may call any function of `physics`, `controls` and `poses`."""

from experiment_protocols.compiling import kernel_over
from experiment_protocols.tasks.platformer import controls, physics, poses

kernel = kernel_over(physics, controls, poses)
