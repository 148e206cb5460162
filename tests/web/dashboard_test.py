"""The dashboard and the report, in a real browser."""

import json
import shutil
import socket
import sqlite3
import subprocess
import unittest
import urllib.error
import urllib.request
from contextlib import closing

from common import HONE, ROOT, Workspace
from selenium import webdriver
from selenium.common.exceptions import WebDriverException
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait
from synthetic import fill

MARKUP = "</script><img src=x onerror=\"document.body.id='taken'\"><!--"
KERNEL = (ROOT / "tests/candidates/repeats.cu").read_text()


def open_browser():
    options = webdriver.ChromeOptions()
    for flag in (
        "--headless",
        "--no-sandbox",
        "--disable-dev-shm-usage",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(flag)
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    return webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options)


def square():
    space = Workspace()
    (space.path / "slow.cu").write_text(KERNEL.replace("kRepeats = 1", "kRepeats = 256"))
    space.configure(problem=str(ROOT / "tests/problems/square"), evaluator="emulator", start=["slow.cu"])
    return space


def answer(space, source):
    (space.path / "reply.md").write_text(f"Idea: {MARKUP}\n```cuda\n// {MARKUP}\n{source}```\n")
    space.hone("tell", str(space.hone("ask")["id"]), "reply.md")


@unittest.skipUnless(shutil.which("chromedriver"), "needs Chromium and its driver")
class Browser(unittest.TestCase):
    def setUp(self):
        self.browser = open_browser()
        self.addCleanup(self.browser.quit)

    def tearDown(self):
        self.assertEqual(self.browser.find_element(By.TAG_NAME, "body").get_attribute("id"), "")
        self.assertEqual(self.browser.get_log("browser"), [])

    def until(self, condition):
        return WebDriverWait(self.browser, 60, 0.05, [WebDriverException]).until(lambda _: condition())

    def see(self, text):
        self.until(lambda: text in self.browser.find_element(By.TAG_NAME, "main").text)

    def click(self, text):
        path = f"//*[self::a or self::summary or self::button][normalize-space()='{text}']"
        self.until(lambda: self.browser.find_element(By.XPATH, path).click() is None)

    def walk(self):
        self.see("µs (emulated)")
        self.see(MARKUP)
        self.click("#2")
        self.see("replay 2")
        self.see("+constexpr int kRepeats = 1;")
        for fold in ("Source", "Prompt", "Reply"):
            self.click(fold)
        self.see("Your task")
        self.assertTrue(self.browser.find_elements(By.CSS_SELECTOR, ".hljs-keyword"))
        self.assertTrue(self.browser.find_elements(By.CSS_SELECTOR, ".timeline span"))
        self.click("compare with the parent")
        self.see("ratio")
        self.assertTrue(self.browser.current_url.endswith("#/compare/1/2"))
        self.browser.refresh()
        self.see("-constexpr int kRepeats = 256;")
        self.click("Tree")
        self.see("slow.cu")
        self.assertEqual(self.browser.find_elements(By.TAG_NAME, "img"), [])

    def test_champion_that_is_slower_than_pytorch_says_so_here_and_in_a_terminal(self):
        space = square()
        space.hone("run", "--attempts", "0")
        with closing(sqlite3.connect(space.path / "runs/hone.db")) as db, db:
            for name, factor in (("eager PyTorch", 2), ("torch.compile", 0.25)):
                db.execute(
                    "INSERT INTO baselines SELECT bench, shape, ?, time_us * ? FROM shape_results", (name, factor)
                )
        with space.serve() as url:
            self.browser.get(url)
            self.see("(slower than torch.compile)")
            self.see("eager PyTorch")
        for command in (["best"], ["run", "--attempts", "0"]):
            text = subprocess.check_output([HONE, *command], cwd=space.path, text=True)
            self.assertIn("2.00 times as fast as eager PyTorch, and 4.00 times SLOWER than torch.compile", text)

    def test_overview_leads_to_an_attempt_and_a_comparison_and_follows_the_ledger(self):
        space = square()
        with space.serve() as url:
            self.browser.get(url)
            self.see("Nothing has been tried yet")
            self.assertFalse((space.path / "runs").exists())
            space.share_cache()
            answer(space, KERNEL)
            self.walk()
            self.click("Attempts")
            self.see("1 to 2 of 2")
            answer(space, KERNEL.replace("kRepeats = 1", "kRepeats = 512"))
            self.see("1 to 3 of 3")
            self.browser.get("about:blank")

    def test_report_does_the_same_from_one_file(self):
        space = square().share_cache()
        answer(space, KERNEL)
        space.hone("report", "-o", "night.html")
        self.browser.get((space.path / "night.html").as_uri())
        self.walk()
        self.assertEqual(self.browser.execute_script("return performance.getEntriesByType('resource')"), [])

    def test_an_episode_is_played_back_call_by_call(self):
        space = square().share_cache()
        space.hone("episode", "start")
        edit = {"search": "kRepeats = 256;", "replace": f"kRepeats = 1;  // {MARKUP}"}
        for tool, arguments in ("edit", edit), ("time", {}), ("finish", {"idea": "once"}):
            space.hone("episode", "step", "1", tool, json.dumps(arguments))
        space.hone("report", "-o", "night.html")
        with space.serve() as url:
            for page in url, (space.path / "night.html").as_uri():
                self.browser.get(page)
                self.click("#2")
                self.see("3 calls")
                for call in self.browser.find_elements(By.CSS_SELECTOR, ".call summary"):
                    call.click()
                self.see(f"replace: kRepeats = 1;  // {MARKUP}")
                self.see("s on the device")
                self.see("[call 3 of 60")

    def test_live_run_says_what_it_is_doing(self):
        space = square().share_cache()
        run = space.start("run", "--model", "command/sleep 600")
        self.addCleanup(run.kill)
        with space.serve() as url:
            self.browser.get(url)
            self.see("sleep is thinking")
            run.kill()
            run.wait()
            self.see("Run 1 was cut off")
            self.browser.get("about:blank")

    def test_table_filters_sorts_and_searches_alike_in_both(self):
        space = Workspace()
        fill(space, 700)
        space.hone("report")
        wrong = space.hone("history", "--outcome", "wrong", "--text", "IDEA 6")
        with space.serve() as url:
            for page in (url, (space.path / "report.html").as_uri()):
                self.browser.get(page + "#/attempts")
                self.click("next")
                self.see("101 to 200 of 699")
                Select(self.browser.find_element(By.NAME, "outcome")).select_by_visible_text("wrong")
                self.see("1 to ")
                self.browser.find_element(By.NAME, "text").send_keys("IDEA 6\n")
                self.see(f"of {len(wrong)}")
                self.click("attempt ▼")
                self.until(lambda: self.browser.find_element(By.CSS_SELECTOR, "tbody a").text == f"#{wrong[0]['id']}")


class Server(unittest.TestCase):
    def status(self, url, **request):
        try:
            return urllib.request.urlopen(urllib.request.Request(url, **request)).status
        except urllib.error.HTTPError as error:
            return error.code

    def test_only_reads_and_only_for_its_own_name(self):
        with square().serve() as url:
            self.assertEqual(self.status(url + "api/state", headers={"Host": "localhost:9000"}), 200)
            for host in ("example.test", "localhost.example.test", "127.0.0.1.example.test:80", ""):
                self.assertEqual(self.status(url + "api/state", headers={"Host": host}), 403)
            self.assertGreaterEqual(self.status(url + "api/state", data=b""), 400)
            self.assertEqual(self.status(url + "api/attempts?outcome=nonsense"), 404)

    def test_listens_on_loopback_alone_and_shares_no_port(self):
        space = square()
        with space.serve() as url:
            port = url.rstrip("/").rsplit(":", 1)[1]
            with socket.socket() as other:  # a server on every address would hold this one too
                other.bind(("127.0.0.2", int(port)))
            second = subprocess.run(
                [HONE, "serve", "--port", port], cwd=space.path, capture_output=True, text=True, timeout=60
            )
            self.assertIn("--port", second.stderr)
