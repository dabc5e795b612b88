import io
import re
import sys

import openpyxl
import pytest

from app.console.launcher import Launcher
from experiment_protocols.equipment.station import Station
from experiment_protocols.protocol.loading import load_protocol
from participants_db.preferences import confirmed_station, remember
from participants_db.recording.recorder import Recorder
from participants_db.sessions import find_session, list_sessions
from participants_db.store import open_store
from tests.support.display import wait_for
from tests.support.protocols import protocol_file
from tests.support.stations import enrolled, finished, pay_up, play, quick, with_points

MARKUP = '<img src=x onerror="alert(1)">'
SETTINGS = {"monitor_inches": "23,8", "distance_cm": "65", "screen": "0", "number": "1", "stations": "1"}


def test_4011_points_are_20_06_on_every_page_the_receipt_the_sheet_and_the_export(client, send, store):
    from analysis.study import Study

    with_points(store, 4011)
    assert all("20.06 EUR" in client.get(url).text for url in ("/", "/sessions/P001", "/payments"))
    receipt = client.get(send("/payments/pay/P001/2006", name="Ayşe")["go"]).text
    assert receipt.count("20.06 EUR") == 1
    assert "already" in send("/payments/pay/P001/2006", name="")["error"]
    rows = list(openpyxl.load_workbook(io.BytesIO(client.get("/payments/accounts.xlsx").data)).active.values)
    assert [row[2:5] for row in rows[1::2]] == [("Ayşe", 20.06, "EUR"), ("Total", 20.06, "EUR")]
    assert "P001" not in str(rows)
    assert float(Study(store, ())["participants"]["payment"][0]) == 20.06


def test_what_people_type_stays_text_on_every_page(client, send, store):
    code = finished(store, "Ж-1", protocol=quick().model_copy(update={"name": MARKUP})).code
    receipt = pay_up(store, code, MARKUP).receipt
    send(f"/sessions/{code}/notes", text=MARKUP)
    send(f"/sessions/{code}/dismiss", dismissal="excluded", reason=MARKUP)
    urls = ["/", f"/sessions/{code}", "/balance", "/payments", f"/payments/receipts/{receipt}"]
    for url in [*urls, f"/sessions/{MARKUP}"]:
        page = client.get(url).text
        assert "&lt;img src=x" in page and "<img src=x" not in page, url


def test_a_participant_needs_confirmed_settings_and_a_pilot_does_not(client, send, store):
    remember(store, "station", None)
    assert "Confirm the settings" in send("/enrol", protocol="quick")["error"]
    send("/enrol", protocol="quick", pilot="on", skip_intro="on")
    assert "Choose an eye tracker" in send("/station", **SETTINGS)["error"]
    assert "Distance" in send("/station", **SETTINGS | {"distance_cm": "6"}, tracker="none")["error"]
    assert confirmed_station(store) is None
    send("/station", **SETTINGS, tracker="asl", address=" COM3 ")
    assert confirmed_station(store) == Station(monitor_inches=23.8, distance_cm=65, tracker="asl:COM3")
    assert 'value="COM3"' in client.get("/station").text
    send("/enrol", protocol="quick", skip_intro="on")
    kinds = [(session.kind, session.options["skip_intro"]) for session in list_sessions(store)]
    assert kinds == [("pilot", True), ("participant", False)]


@pytest.fixture
def screen(monkeypatch):
    """The participant's screen, as a probe would find it."""
    monkeypatch.setattr("app.console.views.sessions.probe_screen", lambda *_: [(1920, 1080)] * 2)


def finished_job(client):
    wait_for(lambda: not client.get("/live").json["jobs"], "the job")
    return re.findall(r'href="(/jobs/[^"]+)" download', client.get("/data").text)


def test_a_table_too_large_for_the_screen_is_found_before_a_slot_is_taken(send, store, screen):
    send("/station", **SETTINGS | {"monitor_inches": "14", "distance_cm": "120"}, tracker="none")
    assert "seat the participant closer" in send("/enrol", protocol="quick", then="start")["error"]
    assert list_sessions(store) == []
    send("/enrol", protocol="quick")
    assert "seat the participant closer" in send("/sessions/P001/start")["error"]
    send("/station", **SETTINGS, tracker="none")
    assert "error" not in send("/sessions/P001/start")


def test_someone_enrolled_for_later_gets_the_protocol_as_it_is_when_they_come(
    client, send, store, screen, tmp_path
):
    send("/enrol", protocol=str(protocol_file(tmp_path, name="mine")))
    protocol_file(tmp_path, name="mine", payment={"show_up_fee": 7})
    send("/sessions/P001/start")
    assert find_session(store, "P001").protocol.payment.show_up_fee == 7
    assert "has changed since P001 was enrolled" in client.get("/sessions/P001").text


def test_two_studies_never_share_a_name_and_conditions_show_under_balance(client, send, tmp_path):
    for name in ("one", "two"):
        (tmp_path / f"{name}.toml").write_bytes(
            client.get("/protocols/template?base=framing&language=en").data
        )
        assert "error" not in send("/protocols", path=str(tmp_path / f"{name}.toml"))
        send("/enrol", protocol=str(tmp_path / f"{name}.toml"))
    balance = client.get("/balance").text
    assert balance.count("<table") == 2 and "named" in balance
    assert (
        "is named one too"
        in send("/protocols", path=str(protocol_file(tmp_path.parent, name="one")))["error"]
    )


def test_a_job_can_be_cancelled_and_holds_up_an_erasure_until_then(client, send, store):
    finished(store)
    send("/sessions/P001/replay", **{"as": "video"})
    [job] = wait_for(
        lambda: [job for job, step in client.get("/live").json["jobs"].items() if step], "progress"
    )
    assert "under way" in send("/data/erase/P001", code="P001")["error"]
    send(f"/jobs/{job}/cancel")
    assert finished_job(client) == []
    wait_for(lambda: "error" not in send("/data/erase/P001", code="P001"), "the erasure")


def test_a_dead_tracker_is_found_before_a_slot_is_taken(send, store, tmp_path, screen):
    tracker = {"tracker": "asl", "address": str(tmp_path / "no-port")}
    assert "cannot be opened" in send("/station", **SETTINGS, **tracker, then="try")["error"]
    send("/station", **SETTINGS, **tracker)
    assert "cannot be opened" in send("/enrol", protocol="quick", then="start")["error"]
    assert list_sessions(store) == []


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_a_start_takes_todays_settings_and_its_failure_is_shown(client, send, store, screen):
    send("/enrol", protocol="quick", code="p7")
    assert "taken" in send("/enrol", protocol="quick", code="P7 ")["error"]
    send("/station", **SETTINGS | {"stations": "2"}, tracker="mouse")
    send("/sessions/p7/start")
    assert find_session(store, "p7").station == Station(monitor_inches=23.8, distance_cm=65, tracker="mouse")
    wait_for(lambda: "There is no display" in client.get("/sessions/p7").text, "the child's error")


def test_commands_start_from_a_folder_that_has_its_own_app(tmp_path, monkeypatch):
    (tmp_path / "app.py").write_text("raise SystemExit(3)")
    monkeypatch.chdir(tmp_path)
    with Launcher() as launcher:
        child = launcher.start(["--help"], tmp_path / "log")
        child.ended.wait()
    assert "usage: playlab" in child.output


def test_nothing_takes_the_screen_or_the_store_from_a_running_session(send, store):
    finished(store), enrolled(store)
    with Recorder(store, enrolled(store)):
        replies = [
            send("/enrol", protocol="quick", then="start"),
            send("/sessions/P002/start"),
            send("/sessions/P001/replay"),
            send("/data/erase/P001", code="P001"),
            send("/station/check"),
        ]
    assert all("must wait while P003 is running" in reply["error"] for reply in replies)
    assert len(list_sessions(store)) == 3


def test_dismissals_need_a_fitting_kind_and_a_reason_and_can_be_taken_back(client, send, store):
    session = finished(store)
    assert "did come" in send("/sessions/P001/dismiss", dismissal="no_show", reason="")["error"]
    assert "A reason needs" in send("/sessions/P001/dismiss", dismissal="excluded", reason=" ")["error"]
    assert "Nothing was erased" in send("/data/erase/P001", code="P002")["error"]
    send("/sessions/P001/dismiss", dismissal="excluded", reason="Slept")
    assert "more to be level" not in client.get("/balance").text
    send("/sessions/P001/reinstate")
    assert find_session(store, "P001") == session
    assert "1 more to be level" in client.get("/balance").text


def test_an_own_protocol_goes_from_template_to_enrolment(client, send, store, tmp_path):
    file = tmp_path / "моё.toml"
    file.write_bytes(client.get("/protocols/template?base=quick&language=tr").data)
    listing = client.get("/browse", query_string={"folder": file, "endings": ".toml"}).json
    assert listing["files"] == [[file.name, str(file)]]
    send("/protocols", path=f'"{file}"')
    assert client.get("/").text.partition("<option")[2].startswith(f' value="{file}"')
    send("/enrol", protocol=str(file))
    assert list_sessions(store)[0].protocol == load_protocol(file)
    file.write_text("[payment]\nper_piont = 1", encoding="utf-8")
    assert "did you mean per_point" in send("/enrol", protocol=str(file))["error"]


def test_a_clash_in_a_merge_is_shown_with_a_remedy_on_the_page(client, send, store, tmp_path):
    enrolled(store)
    with open_store(tmp_path / "other.db", create=True) as other:
        play(other, enrolled(other).code, until_trial=1)
    send("/data/merge", source=str(other), suffix="", replace="")
    assert "have these codes: P001" in client.get("/data").text
    send("/data/merge", source=str(other), suffix="B", replace="")
    page = client.get("/sessions/P001-B").text
    assert "Renamed: P001 to P001-B" in page and "copy from another station" in page


def test_a_video_is_downloaded_and_goes_with_its_person(client, send, store):
    play(store, enrolled(store).code, until_trial=1)
    send("/sessions/P001/replay", **{"as": "video", "part": "dilemma"})
    [url] = finished_job(client)
    with client.get(url) as video:
        assert video.data[4:8] == b"ftyp"
    send("/data/erase/P001", code="P001")
    assert client.get(url).status_code == 404
    assert "no participants yet" in send("/data/export", format="csv")["error"]


def test_a_form_sent_before_the_script_has_loaded_leads_to_a_page(client, store):
    with_points(store, 4011)
    plain = {"Accept": "text/html,*/*;q=0.8"}
    receipt = client.post("/payments/pay/P001/2006", data={"name": ""}, headers=plain, follow_redirects=True)
    assert "/payments/receipts/" in receipt.request.path and "20.06 EUR" in receipt.text
    noted = client.post("/sessions/P001/notes", data={"text": "Late"}, headers=plain, follow_redirects=True)
    assert noted.status_code == 200 and noted.mimetype == "text/html"
