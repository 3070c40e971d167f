"""A client for the servers that the tests start, and checks that every page must pass."""

import time

import httpx
from playwright.sync_api import expect

# A busy machine may take far longer than the usual five seconds.
expect.set_options(timeout=30_000)

# With no TLS in use, loading certificates would only cost time.
CONNECTION = {"timeout": 60, "trust_env": False, "verify": False}
TRAP = "</pre><img src=x onerror=\"document.title='ran'\"><script>document.title='ran'</script>"


class Client:
    """A new connection for each request, since httpx's pool has races between threads."""

    def __init__(self, address):
        self.address = address.rstrip("/")

    def get(self, route, **content):
        return httpx.get(self.address + route, **content, **CONNECTION)

    def post(self, route, **content):
        return httpx.post(self.address + route, **content, **CONNECTION)


def wait_until(condition, pause=0.01, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(pause)
    return found


def fits_a_phone(page):
    page.set_viewport_size({"width": 390, "height": 800})
    return page.evaluate("document.documentElement.scrollWidth") <= 390


def broken_words(page):
    """Words of ordinary length that the page wraps in the middle."""
    return page.evaluate(
        """() => {
          const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), broken = [];
          while (texts.nextNode()) {
            for (const word of texts.currentNode.data.matchAll(/\\b[a-z]{2,20}\\b/g)) {
              const range = new Range();
              range.setStart(texts.currentNode, word.index);
              range.setEnd(texts.currentNode, word.index + word[0].length);
              if (range.getClientRects().length > 1) broken.push(word[0]);
            }
          }
          return broken;
        }"""
    )


class User:
    """At the labelling page, whose clock moves only when the user takes time, to avoid races."""

    def __init__(self, page):
        self.page = page
        page.clock.install(time=0)
        page.clock.pause_at(1)

    def open(self, opened):
        self.page.goto(opened.server.address)
        self.page.wait_for_selector("#typed:focus")
        self.read()

    def read(self, milliseconds=500):
        self.page.clock.run_for(milliseconds)
        return self.page.inner_text("#fields")

    def press(self, *keys):
        for key in keys:
            self.page.keyboard.press(key)
            self.settle()

    def type(self, text):
        self.page.keyboard.type(text)
        self.settle()

    def retype(self, label, text):
        """Click into a field, and type over what it holds."""
        self.page.get_by_label(label).click()
        self.page.keyboard.press("Control+a")
        self.type(text)

    def click(self, name, role="button"):
        self.page.get_by_role(role, name=name).click()
        self.settle()

    def answer(self, text):
        """Type and press Enter, and again if the page asks whether to add a class."""
        self.read()
        self.type(text + "\n")
        if self.page.input_value("#typed"):
            self.read()
            self.press("Enter")
        self.read()

    def settle(self):
        wait_until(lambda: self.page.get_attribute("main", "aria-busy") != "true")

    def sees(self, text, selector="main"):
        """Waits, while the page goes on asking the server for news."""

        def is_there():
            self.page.clock.run_for(1000)
            return text in self.page.inner_text(selector)

        return wait_until(is_there, pause=0.1)

    @property
    def marked(self):
        return self.page.locator("#choices .marked bdi").all_inner_texts()

    @property
    def listed(self):
        return self.page.locator("#choices bdi").all_inner_texts()
