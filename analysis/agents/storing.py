"""An agent's episodes as sessions of the kind `model`, each with one game, in the same tables as people's."""

from analysis.agents.episodes import play
from analysis.agents.job import Job
from analysis.agents.policy import Agent
from analysis.agents.training import AS_PEOPLE
from analysis.compute.progress import progress
from analysis.simulation.headless import headless_session
from experiment_protocols.protocol.loading import load_protocol
from experiment_protocols.protocol.resolved import Protocol
from experiment_protocols.seeds import derive
from participants_db.enrolment.enrol import Enrolment
from participants_db.sessions import Session, list_sessions
from participants_db.store import Store


def store_episodes(store: Store, job: Job, agent: Agent, episodes: int, seed: int) -> list[Session]:
    """The same seed gives the same games in an empty store. Asked again, it adds new games and no copies."""
    options = {"agent": job.name, "fingerprint": job.fingerprint(), "demonstrations": job.demonstrations}
    earlier = sum(session.options == options for session in list_sessions(store, ["model"]))
    seed = derive(seed, "episodes", earlier)
    env, protocol, sessions = job.games(episodes, **AS_PEOPLE), _protocol_of(job), []
    played = play(agent, env, job.scale.frames, seed)
    for episode in progress(range(episodes), f"Storing {job.name}"):
        log = played.replay(episode, env.setting).log
        wish = Enrolment(protocol, "model", seed=derive(seed, episode), options=options)
        with headless_session(store, wish) as sitting:
            sitting.recorder.game_started(0.0, 1, job.version_name)
            sitting.recorder.game_progress(1, log)
        sessions.append(sitting.session)
    return sessions


def _protocol_of(job: Job) -> Protocol:
    protocol, name = load_protocol("platformer"), job.version_name
    game = {
        "map": job.map,
        "time_limit_s": job.time_limit_s,
        "play": (name,),
        "versions": {name: job.version},
    }
    platformer = protocol.platformer.model_dump() | game | {"comprehension": ()}
    return Protocol(
        **protocol.model_dump() | {"name": "agent", "platformer": platformer, "questionnaire": ()}
    )
