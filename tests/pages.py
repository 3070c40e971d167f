"""A client for the servers that the tests start, and checks that every page must pass."""

import time

import httpx
from playwright.sync_api import expect

# A busy machine may take far longer than the usual five seconds.
expect.set_options(timeout=60_000)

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


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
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
