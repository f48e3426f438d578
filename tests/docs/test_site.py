"""Opens every page of the built site in a browser, at the width of a phone."""

from urllib.parse import unquote, urldefrag

from derive.theorems import all_theorems

PHONE = {"width": 360, "height": 740}
PAGES_PER_TAB = 15  # a tab slows down as it is reused
KINDS = {"tex": "raw TeX", "undrawn": "undrawn formula", "images": "missing image"}
SURVEY = r"""() => {
    const prose = document.querySelector("article").cloneNode(true);
    prose.querySelectorAll("code, pre").forEach(code => code.remove());
    const address = link => new URL(link.getAttribute("href"), location).href;
    return {
        tex: prose.textContent.match(/\\[a-zA-Z(\[]+|\$\$|\$[^\s\d$][^$\n]*\$|[_^]\{/g) ?? [],
        undrawn: [...document.querySelectorAll("math")]
            .filter(math => !math.getBoundingClientRect().width).map(math => math.textContent),
        images: [...document.images].filter(image => !image.naturalWidth).map(image => image.src),
        overflows: document.documentElement.scrollWidth > innerWidth,
        links: [...document.querySelectorAll("a[href]")].map(address),
        ids: [...document.querySelectorAll("[id]")].map(element => element.id),
    };
}"""


def visit(browser, address, names):
    """Each page's survey, and the faults that show on the page itself."""
    surveys, found = {}, set()
    with browser.new_context(viewport=PHONE) as context:
        page = context.new_page()

        def report(kind, detail):
            found.add((page.url.removeprefix(address), kind, detail))

        context.on("request", lambda ask: ask.url.startswith(address) or report("outside request", ask.url))
        context.on("console", lambda said: said.type == "error" and report("console error", said.text))
        page.on("pageerror", lambda error: report("console error", error.message))
        for name in names:
            page.goto(address + name)
            surveys[name] = survey = page.evaluate(SURVEY)
            for key, kind in KINDS.items():
                for detail in survey[key]:
                    report(kind, detail)
            if survey["overflows"]:
                report("too wide", "the page scrolls sideways")
    return surveys, found


def faults(browser, address, names):
    """Each fault of the pages with these names, as (name, kind, detail)."""
    surveys, found = {}, set()
    for start in range(0, len(names), PAGES_PER_TAB):
        seen, wrong = visit(browser, address, names[start : start + PAGES_PER_TAB])
        surveys |= seen
        found |= wrong
    for name, survey in surveys.items():
        for link in {link for link in survey["links"] if link.startswith(address)}:
            target, anchor = urldefrag(unquote(link.removeprefix(address)))
            if target not in surveys or anchor not in ("", *surveys[target]["ids"]):
                found.add((name, "broken link", link))
    return sorted(found)


def test_the_site(browser, site, serve):
    """One test, so that parallel workers never build the site at the same time."""
    address = serve(site)
    names = [file.relative_to(site).as_posix() for file in site.rglob("*.html") if file.name != "404.html"]
    assert {f"theorems/{name}.html" for name in all_theorems()} < set(names)
    assert faults(browser, address, names) == []

    page = browser.new_page(color_scheme="dark")
    page.goto(address + "index.html")
    assert page.locator("body").get_attribute("data-md-color-scheme") == "slate"
    page.get_by_title("Switch to light mode").click()
    page.wait_for_selector("body[data-md-color-scheme=default]")

    page.get_by_placeholder("Search").press_sequentially("Cholesky")
    page.locator(".md-search-result a[href*='theorems/cholesky']").first.click()
    page.wait_for_url("**/theorems/cholesky.html*")


def test_each_kind_of_fault_is_found(browser, serve, tmp_path):
    (tmp_path / "other.css").touch()
    (tmp_path / "bad.html").write_text(
        rf"""<!doctype html><link rel="stylesheet" href="{serve(tmp_path)}other.css">
        <article style="width: 999px">$\alpha$ <code>$\beta$</code> <img src="lost.png"> <math></math>
        <a href="lost.html">1</a> <a href="#lost">2</a> <a id="here" href="#here">3</a></article>
        <script>throw new Error("thrown")</script>"""
    )
    found = faults(browser, serve(tmp_path), ["bad.html"])
    kinds = [kind for _, kind, detail in found if "404" not in detail.split()]
    assert kinds == [
        *["broken link"] * 2,
        "console error",
        "missing image",
        "outside request",
        "raw TeX",
        "too wide",
        "undrawn formula",
    ]
