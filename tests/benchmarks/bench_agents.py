"""The environment beside Atari's, each on one core and each giving 84 x 84 grey pixels for every tick."""

import time

import numpy as np

SECONDS = 1.5
ROUNDS = 3


def steps_a_second(env, games=1):
    """The best of a few rounds of random play, in CPU time."""
    env.reset(seed=1)
    env.action_space.seed(1)
    actions = [env.action_space.sample() for _ in range(500)]
    rates = []
    for _ in range(ROUNDS):
        steps, began = 0, time.process_time()
        while (spent := time.process_time() - began) < SECONDS:
            for action in actions:
                _, _, terminated, truncated, _ = env.step(action)
                if games == 1 and (terminated or truncated):
                    env.reset()
            steps += games * len(actions)
        rates.append(steps / spent)
    return max(rates)


def atari():
    """Its frames are cut to 84 x 84, which costs nothing. Resizing them would slow the peer down."""
    import ale_py
    import gymnasium

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    env = gymnasium.make("ALE/MontezumaRevenge-v5", frameskip=1, obs_type="grayscale")
    space = gymnasium.spaces.Box(0, 255, (84, 84), np.uint8)
    return gymnasium.wrappers.TransformObservation(env, lambda frame: frame[:84, :84], space)


def measure():
    import gymnasium

    name = "analysis.agents:Playlab/Platformer-v0"
    peer = steps_a_second(atari())
    cases = [
        ("Environment, 84 x 84 crop", steps_a_second(gymnasium.make(name)), "10 x ALE"),
        ("256 environments, 84 x 84 crop", steps_a_second(gymnasium.make_vec(name, 256), 256), "50 x ALE"),
        ("Environment, screen / 5", steps_a_second(gymnasium.make(name, observation="screen")), "10 x ALE"),
    ]
    return [
        (what, f"{rate:,.0f} steps/s, {rate / peer:.0f} x ALE's Montezuma ({peer:,.0f})", goal)
        for what, rate, goal in cases
    ]
