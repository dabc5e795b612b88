"""Agents and the store: people's games as demonstrations, and agents' episodes as `model` sessions."""

from collections.abc import Collection

from analysis.agents.learning.demonstrations import Demonstration, Demonstrations
from analysis.agents.learning.episodes import play
from analysis.agents.learning.policy import Agent
from analysis.agents.training.job import Job
from analysis.agents.training.runner import PARTICIPANT_RULES
from analysis.compute.progress import progress
from analysis.report.cohorts import PEOPLE, analysed
from analysis.simulation.headless import headless_session
from analysis.statistics import apa
from experiment_protocols.errors import PlaylabError
from experiment_protocols.protocol.loading import load_protocol
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.seeds import derive
from experiment_protocols.tasks.platformer.levels import Level
from experiment_protocols.tasks.platformer.settings import PlatformerSettings
from experiment_protocols.tasks.platformer.task import Platformer
from participants_db.enrolment.enrol import Enrolment
from participants_db.records import read_games
from participants_db.sessions import Session, list_sessions
from participants_db.store import Store

_REMEDY = "Record some, or run `playlab simulate --participants 32 --protocol platformer`."
MAX_GAMES = 1000  # of each kind; the earliest are taken


def read_demonstrations(store: Store, level: Level, include: Collection[str]) -> Demonstrations:
    """The games won on this map: participants' and those of `include`, or else simulated ones.

    All versions count. They share one physics, so any game can be redrawn and rekeyed for any of them.
    """
    found: dict[str, list[Demonstration]] = {kind: [] for kind in PEOPLE}
    for session in analysed(list_sessions(store, {"participant", "simulated", *include})):
        versions = {
            block.name: block.settings.versions
            for block in session.blocks_of("platformer")
            if block.stored.rules_version == Platformer.rules_version and block.settings.level == level
        }
        for game in read_games(store, session) if versions else ():
            if game.block in versions and game.log.outcome == "won" and len(found[session.kind]) < MAX_GAMES:
                found[session.kind].append(Demonstration(versions[game.block][game.game], game.log))
    if "simulated" not in include and (found["participant"] or found["pilot"]):
        del found["simulated"]
    counts = [f"{apa.count(len(won), 'game')} of {PEOPLE[kind]}s" for kind, won in found.items() if won]
    if not counts:
        raise PlaylabError(f"{store} has no demonstrations: nobody in it won a game on this map. {_REMEDY}")
    return Demonstrations(apa.listing(counts), [game for won in found.values() for game in won])


def store_episodes(store: Store, job: Job, agent: Agent, episodes: int, seed: int) -> list[Session]:
    """Plays the episodes, and stores each as a session with one game.

    The same seed gives the same games in an empty store. A second call adds new games, not copies.
    """
    options = {"agent": job.name, "fingerprint": job.fingerprint(), "demonstrations": job.demonstrations}
    earlier = sum(session.options == options for session in list_sessions(store, ["model"]))
    seed = derive(seed, "episodes", earlier)
    env, protocol, sessions = job.make_env(episodes, **PARTICIPANT_RULES), _protocol_of(job), []
    played = play(agent, env, job.scale.frames, seed)
    for episode in progress(range(episodes), f"Storing {job.name}"):
        log = played.replay(episode, env.config).log
        enrolment = Enrolment(protocol, "model", seed=derive(seed, episode), options=options)
        with headless_session(store, enrolment) as recorder:
            recorder.block = "platformer"
            recorder.game_progress(recorder.game_started(0.0, job.version_name), log)
        sessions.append(recorder.record.session)
    return sessions


def _protocol_of(job: Job) -> Protocol:
    name = job.version_name
    settings = PlatformerSettings(
        map=job.map,
        time_limit_s=job.time_limit_s,
        play=(name,),
        design="within",
        versions={name: job.version},
    )
    return load_protocol("platformer").model_copy(update={"name": "agent"}).with_only("platformer", settings)
