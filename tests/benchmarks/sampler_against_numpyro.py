"""The hierarchical sampler beside NumPyro's NUTS, on simulated players.

NumPyro is not a dependency. Install it, and run `python -m tests.benchmarks.sampler_against_numpyro`.
The likelihoods here are written apart from the product's, so they check those too.
"""

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.nn import log_sigmoid, sigmoid

from analysis.compute.parallel import Pool
from analysis.models.fitting import diagnostics
from analysis.models.fitting.hierarchical import fit
from analysis.models.fitting.recovery import CANDIDATES, simulate_players
from experiment_protocols.protocol.loading import load_protocol

PLAYERS = {"2005": 40, "sarl": 10}  # NUTS takes over half an hour for 40 players of SARL
CHAINS = 4
BOUND, MAX_LOOKS = np.log(4), 40
COOPERATING = np.array([0, 1, 0, 1])  # by zone: T, R, P, S


def learning(p, players):
    """[game, player, zone] before each game: w, Δw and Pop(Y), and then the payoffs."""
    payoffs, moves, others = (
        np.stack([getattr(each, name) for each in players], axis=1)
        for name in ("payoffs", "moves", "opponent_moves")
    )
    occurred = np.eye(4)[np.array([[1, 3], [0, 2]])[moves, others]]

    def game(state, seen):
        (weights, changes, belief), (paid, outcome, cooperated) = state, seen
        step = p["alpha"][:, None] * (paid - weights) * outcome
        belief += p["beta"] * (cooperated - belief)
        return (weights + step, jnp.where(outcome, jnp.abs(step), changes), belief), state

    start = p["start_weight"][:, None] * np.ones(4), jnp.zeros((len(players), 4)), jnp.full(len(players), 0.5)
    weights, changes, belief = jax.lax.scan(game, start, (payoffs, occurred, 1.0 - others))[1]
    return weights, changes, jnp.stack([belief, belief, 1 - belief, 1 - belief], -1), payoffs


def model_2005(p, players):
    weights, _, expected, payoffs = learning(p, players)
    sign = np.stack([1.0 - 2 * each.moves for each in players], axis=1)
    gap = (weights * expected * payoffs) @ (2 * COOPERATING - 1)
    return log_sigmoid(sign * p["k"] * gap)[players[0].scored].sum()


def sarl_with_looks(p, players):
    checks, earlier = [], []  # each check of the decision rule, and each look that came before one
    for player, each in enumerate(players):
        for game, zones in enumerate(np.split(each.zones, each.look_counts.cumsum()[:-1])):
            for depth, zone in enumerate([*zones, -1] * int(each.scored[game])):
                sides = COOPERATING[zones[:depth]]
                earlier += [(len(checks), zones[n], (sides[n + 1 :] == sides[n]).sum()) for n in range(depth)]
                checks.append((game, player, depth, sides.sum(), zone, 1 - 2 * each.moves[game]))
    game, player, depth, looks_at_c, zone, sign = np.array(checks).T
    check, seen, age = np.array(earlier).T
    weights, changes, expected, payoffs = (each[game, player] for each in learning(p, players))
    k, noise, epsilon, a_bu = (p[name][player] for name in ("k", "noise", "epsilon", "a_bu"))
    # Equation 6 in closed form: each later look at the same move shrinks a term by 1 - epsilon.
    shrink, toward_c = jnp.log1p(-epsilon), 2 * COOPERATING - 1
    looks = np.where(COOPERATING, looks_at_c[:, None], (depth - looks_at_c)[:, None])
    gap = (weights * expected * jnp.exp(shrink[:, None] * looks)) @ toward_c
    terms = (toward_c * epsilon[:, None] * weights * expected * payoffs)[check, seen]
    evidence = k * gap.at[check].add(terms * jnp.exp(shrink[check] * age)) / noise
    bound, salience = BOUND / noise, weights + a_bu[:, None] * changes
    undecided = (
        log_sigmoid(bound - evidence) + log_sigmoid(bound + evidence) + jnp.log1p(-jnp.exp(-2 * bound))
    )
    looked = undecided + jnp.log(salience[np.arange(len(zone)), zone] / salience.sum(axis=1))
    return jnp.where(zone < 0, log_sigmoid(sign * evidence - bound * (depth < MAX_LOOKS)), looked).sum()


def nuts(candidate, log_likelihood, players):
    # NUTS is quickest with well-identified parameters centred, and the others not.
    identified = ("alpha", "beta", "epsilon", "k", "noise") if candidate.uses_looks else ("k",)
    centred = np.array([int(free.name in identified) for free in candidate.free])

    def model():
        mean = numpyro.sample("mean", dist.Normal(candidate.prior_means, candidate.prior_sds))
        precision = numpyro.sample("precision", dist.Gamma(1.5, 1.5 * (0.7 * candidate.prior_sds) ** 2))
        sd = numpyro.deterministic("sd", precision**-0.5)
        prior = dist.Normal(mean * centred, sd**centred).expand((len(players), len(centred)))
        points = numpyro.sample("raw", prior)
        points = numpyro.deterministic("points", jnp.where(centred, points, mean + sd * points))
        links = {"logit": sigmoid, "log": jnp.exp}
        p = {free.name: links[free.link](points[:, j]) for j, free in enumerate(candidate.free)}
        numpyro.factor("trials", log_likelihood(p, players))

    depth = 6 if candidate.uses_looks else 10
    kernel = numpyro.infer.NUTS(model, max_tree_depth=depth, init_strategy=numpyro.infer.init_to_median)
    run = numpyro.infer.MCMC(
        kernel,
        num_warmup=300,
        num_samples=500,
        num_chains=CHAINS,
        progress_bar=False,
        chain_method="sequential",
    )
    run.run(jax.random.key(1))
    return [np.asarray(run.get_samples()[name]) for name in ("mean", "sd", "points")]


def main():
    numpyro.enable_x64()
    for name, log_likelihood in (("2005", model_2005), ("sarl", sarl_with_looks)):
        _, players = simulate_players(
            name, load_protocol("dilemma").settings("dilemma"), PLAYERS[name], seed=11
        )
        ours = fit(CANDIDATES[name][0], players, Pool(), 1)
        theirs = nuts(ours.candidate, log_likelihood, players)
        r_hat = max(diagnostics.r_hat(each.reshape(CHAINS, -1)) for each in np.hstack(theirs[:2]).T)
        print(f"{ours.candidate.title}: largest R-hat {ours.r_hats.max():.3f}, and of NUTS {r_hat:.3f}")
        own = ours.means, ours.sds, ours.players
        for level, a, b in zip(("group means", "group SDs", "individuals"), own, theirs, strict=True):
            shift = np.abs(np.median(a, axis=0) - np.median(b, axis=0)) / b.std(axis=0)
            ratio = np.divide(*(np.ptp(np.quantile(each, [0.025, 0.975], axis=0), axis=0) for each in (a, b)))
            print(
                f"  {level}: medians differ by {shift.mean():.2f} posterior SD, at most {shift.max():.2f};",
                f"95% intervals are {ratio.mean():.2f} times as wide, {ratio.min():.2f} to {ratio.max():.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
