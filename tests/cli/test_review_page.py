"""The review page in a real browser, and its server as other programs meet it."""

import json
import shutil
import urllib.error
import urllib.request
from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from distpml import load_dataset, load_model
from tests import commands

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")]

HOSTILE = "<img src=x onerror=\"document.title='run'\"> =1+1"
WORDS = {"bill": "invoice", "bug": "crash", "=post": "parcel", "<b>login</b>": "password"}
SEARCH = "search t.csv --labels tags --id key --blank unknown --accuracy 0.9"
SEARCH += " --method ridge --trials 1 --no-explain"


def tickets(rows):
    random = np.random.default_rng(0)
    tags = [random.choice(list(WORDS), random.integers(1, 3), replace=False).tolist() for _ in range(rows)]
    filler = [" ".join(f"w{word}x" for word in random.integers(200, size=6)) for _ in range(rows)]
    texts = [
        f"{' and '.join(map(WORDS.get, own))} {rest} {HOSTILE}"
        for own, rest in zip(tags, filler, strict=True)
    ]
    return pd.DataFrame(
        {"key": [f"k{row}" for row in range(rows)], "text": texts, "tags": map(";".join, tags)}
    )


TICKETS = tickets(400)


@pytest.fixture(scope="module")
def searched(tmp_path_factory):
    folder = tmp_path_factory.mktemp("review")
    TICKETS.assign(tags=TICKETS["tags"][:120]).to_csv(folder / "t.csv", index=False)
    commands.run(folder, *SEARCH.split(), "--out", "run")
    return folder


@pytest.fixture
def folder(searched, tmp_path):
    return shutil.copytree(searched, tmp_path / "own")


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def reviewing(folder):
    """Yields the link. The server is then killed, with no chance to save anything."""
    process = commands.start(folder, "review", "run")
    try:
        yield process.stdout.readline().strip() or pytest.fail(process.stderr.read())
    finally:
        process.kill()
        process.communicate()


def opened(browser, link):
    page = browser.new_page()
    page.on("pageerror", lambda error: pytest.fail(str(error)))
    page.goto(link)
    page.wait_for_selector("#card", state="visible")
    return page


def moving_on(page, key):
    """Presses the key, and returns the id of the row that was left."""
    name = page.inner_text("#name")
    page.keyboard.press(key)
    page.locator("#name", has_text=name).and_(page.get_by_text(name, exact=True)).wait_for(state="detached")
    return name


def answer_truly(page):
    truth = TICKETS.set_index("key")["tags"][page.inner_text("#name")].split(";")
    for place, tag in enumerate(page.locator(".tag").all(), 1):
        if (tag.get_attribute("aria-pressed") == "true") != any(name in tag.inner_text() for name in truth):
            page.keyboard.press(str(place))
    return moving_on(page, "Enter")


def test_answers_by_keyboard_survive_a_reload_two_tabs_and_a_kill(browser, folder):
    with reviewing(folder) as link:
        page, other = opened(browser, link), opened(browser, link)
        assert page.inner_text("#name") != other.inner_text("#name")
        assert HOSTILE in page.inner_text("#content")
        assert page.wait_for_selector("mark").inner_text().split()[0] in {*WORDS.values(), "and"}
        done = [answer_truly(each) for each in (page, other)]
        assert (other.inner_text("#why"), page.title()) == ("Random row", "distpml review")
        assert not other.locator("[aria-pressed=true], mark").count()
        assert "suggested" not in other.inner_text("#tags")

        shown = page.inner_text("#name")
        page.reload()
        page.wait_for_selector(".tag")
        assert page.inner_text("#name") == shown
        moving_on(page, "0")
        moving_on(page, "ArrowLeft")
        page.keyboard.type("refund")
        for key in ("Enter", "ArrowDown", "Enter"):
            page.keyboard.press(key)
        assert moving_on(page, "Enter") == shown
        skipped = moving_on(page, "ArrowRight")
    page.keyboard.press("0")
    assert "not saved" in page.wait_for_selector("#error").inner_text()

    data = load_dataset(
        folder / "t.csv", labels="tags", id="key", blank="unknown", checked=folder / "run/checked.csv"
    )
    answers = {
        key: {data.outputs[k] for k in np.flatnonzero(y)}
        for key, y in zip(data.ids[data.verified], data.y[data.verified], strict=True)
    }
    assert answers == {shown: {"refund"}} | {
        key: set(TICKETS.set_index("key")["tags"][key].split(";")) for key in done
    }
    assert ",=post" not in (folder / "run/checked.csv").read_text()
    with reviewing(folder) as link:
        page = opened(browser, link)
        assert page.inner_text("#answered") == "3"
        assert page.inner_text("#name") not in (*answers, skipped)
        assert "being reviewed already" in commands.run(folder, "review", "run", status=2).stderr


def ask(link, name, **changes):
    """The status, and what a call of the page's gives."""
    address, token = link.split("#")
    body = changes.pop("body", {})
    request = urllib.request.Request(
        address + name, json.dumps({"tab": "a", **body}).encode(), {"X-Token": token} | changes
    )
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
            return response.status, json.load(response)
    except urllib.error.HTTPError as refusal:
        return refusal.code, json.load(refusal)


def test_only_the_page_may_ask_and_one_button_searches_again(browser, folder):
    with reviewing(folder) as link:
        strangers = (
            {"X-Token": ""},
            {"X-Token": "guess"},
            {"Host": "rebound.example"},
            {"Origin": "http://other.example"},
        )
        assert [ask(link, "state", **headers)[0] for headers in strangers] == [403] * 4
        state = ask(link, "state")[1]
        for _ in range(90):
            tags = TICKETS["tags"][state["card"]["place"]].split(";")
            state = ask(link, "answer", body={"run": "run", "row": state["card"]["row"], "tags": tags})[1]
        page = opened(browser, link)
        page.click("#again")
        page.wait_for_selector("#outcome table", timeout=120_000)
        assert f"the same {state['progress']['random']} random rows" in page.inner_text("#outcome")
        assert ask(link, "answer", body={"run": "run", "row": state["card"]["row"], "tags": []})[0] == 409
        page.click("#onward")
        page.get_by_text("run-round2", exact=True).wait_for()
        assert answer_truly(page) not in pd.read_csv(folder / "run/checked.csv")["id"].tolist()
    summary = commands.summary(folder / "run-round2")
    assert (summary["noise"]["checked_rows"], summary["estimate"]["measured_on"]) == (90, "checked rows")
    assert summary["data"]["rows"] + len(pd.read_csv(folder / "run-round2/unlabelled.csv")) == 400

    commands.run(folder, "correct", "run-round2", "t.csv", "--out", "fixed.csv")
    fixed = load_dataset(folder / "fixed.csv", labels="tags", id="key", blank="unknown")
    assert len(fixed.y) == summary["data"]["rows"]
    assert fixed.y.sum(axis=1).tolist() == (TICKETS["tags"][fixed.places].str.count(";") + 1).tolist()


def test_the_stored_accuracy_routes_alike_by_the_command_python_and_mlflow(searched):
    from mlflow import pyfunc

    rows = TICKETS[["key", "text"]][120:]
    rows = rows.assign(text=rows["text"].where(rows.index % 5 > 0, "w1x w2x"))
    rows.to_csv(searched / "new.csv", index=False)
    columns = ["tags", "confidence", "needs_review"]
    served = pyfunc.load_model(searched / "run/model")
    shares = []
    for asked in ({}, {"accuracy": 0.999}):
        flags = [f"--{name}={value}" for name, value in asked.items()]
        said = commands.run(searched, "predict", "run", "new.csv", "--out", "out.csv", *flags).stderr
        table = pd.read_csv(searched / "out.csv", keep_default_na=False)[columns]
        table["tags"] = table["tags"].str.replace("'", "")
        for other in (
            load_model(searched / "run").predict_table(rows, **asked),
            served.predict(rows, params=asked),
        ):
            pd.testing.assert_frame_equal(other[columns].reset_index(drop=True), table, check_dtype=False)
        shares.append(np.mean(~table["needs_review"]))
        assert (
            f"{round(280 * shares[-1])} of these 280 rows" if shares[-1] else "Every row needs review"
        ) in said
    assert shares[0] > 0.7 > shares[1]
