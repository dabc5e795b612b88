import re
from collections import defaultdict

import pytest

from participants_db.sessions import list_sessions

ENROL = {"protocol": "quick"}


def test_no_address_answers_without_the_token(stranger):
    examples = defaultdict(lambda: "1", wish="pause", part="sprites", filename="page.css")
    rules = list(stranger.application.url_map.iter_rules())
    assert len(rules) > 25
    for rule in rules:
        url = re.sub(r"<(?:.*?:)??(\w+)>", lambda found: examples[found[1]], rule.rule)
        for method in rule.methods:
            assert stranger.open(url, method=method).status_code == 403, (method, url)
    for guess in ("x", "пароль"):
        assert stranger.get("/", query_string={"token": guess}).status_code == 403


def test_the_token_leaves_the_address_bar_for_a_cookie_that_scripts_cannot_read(stranger, auth):
    response = stranger.get("/", query_string={"token": auth.token})
    assert response.location == "/"
    assert (
        "HttpOnly" in response.headers["Set-Cookie"] and "SameSite=Strict" in response.headers["Set-Cookie"]
    )
    page = stranger.get("/")
    assert page.status_code == 200 and auth.token not in page.text
    assert "default-src 'self'" in page.headers["Content-Security-Policy"]


def test_the_token_on_the_browsers_command_line_works_once(stranger, auth):
    query = {"token": auth.single_use_token}
    assert [stranger.get("/", query_string=query).status_code for _ in range(2)] == [302, 403]


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://localhost:8000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_cannot_use_the_browsers_cookie(client, store, headers):
    assert client.post("/enrol", data=ENROL, headers=headers).status_code == 403
    assert client.get("/payments", headers=headers).status_code == 403
    assert list_sessions(store) == []
    own = {"Origin": "http://localhost", "Sec-Fetch-Site": "same-origin"}
    assert client.post("/enrol", data=ENROL, headers=own).status_code == 200


def test_another_host_name_is_refused_even_with_the_token(stranger, auth):
    assert (
        stranger.get("/", query_string={"token": auth.token}, base_url="http://lab.example").status_code
        == 403
    )


def test_downloads_reach_no_file_outside_their_folder(client):
    jobs = client.application.extensions["lab"].jobs
    job = jobs.start("Help", jobs.new_folder(), ["--help"], list)
    job.child.ended.wait()
    for name in ("log", "..%2F..%2Flab.db", "../../lab.db"):
        assert client.get(f"/jobs/{job.id}/{name}").status_code == 404
