"""The page, in headless Chromium."""

import pytest
from playwright.sync_api import expect

import decima8
from tests.support import CONFORMANCE, DIGITS, WRONG_COMPARISON, cli, digits, planted

pytestmark = pytest.mark.full
expect.set_options(timeout=60_000)
MARKUP = "<img src=x onerror=alert(1)><!--"
MESH, TAPE = CONFORMANCE / "mesh-8x8.d8p", CONFORMANCE / "mesh-8x8.vsb"


def at_frame(page, number):
    expect(page.locator("body")).to_have_attribute("data-frame", str(number))


def row(page, panel, name):
    return page.locator(f"#{panel} tr", has=page.get_by_role("rowheader", name=name)).locator("td")


def upload(page, kind, name, contents):
    page.set_input_files(f"#load-{kind}", {"name": name, "mimeType": "", "buffer": contents})


def colour_of(page, x, y, width):
    read = "(c, at) => [...c.getContext('2d').getImageData(...at.map((share) => share * c.width), 1, 1).data]"
    return page.locator("#grids canvas").evaluate(read, [(x + 0.4) / width, (y + 0.4) / width])[:3]


def test_load_step_inspect_and_estimate(address, page):
    page.goto(address)
    expect(page.locator("#names")).to_contain_text("digits-4096.d8p")
    upload(page, "bake", f"{MARKUP}.d8p", MESH.read_bytes())
    expect(page.locator("#names")).to_contain_text(f"{MARKUP}.d8p")
    upload(page, "tape", "mine.vsb", TAPE.read_bytes())
    expect(page.locator("#last")).to_have_text("of 199")

    bake, chords = decima8.load_bake(MESH), decima8.load_tape(TAPE)
    golden = decima8.Golden(bake).run(chords, reset_every=8, states=True)
    frame = next(at for at in range(2, 200) if golden[at].fired)
    page.locator("#scrub").fill(str(frame - 1))
    page.click("#step")
    at_frame(page, frame)
    winner = golden[frame].winners[0]
    y, x = divmod(winner.tile, 8)
    side = page.locator("#grids canvas").bounding_box()["width"] / 8
    page.locator("#grids canvas").click(position={"x": (x + 0.5) * side, "y": (y + 0.5) * side})
    expect(page.locator("#tile-id")).to_have_text(str(winner.tile))
    expect(row(page, "inspector", "accumulator")).to_have_text(str(golden.states.thr_cur[frame, winner.tile]))
    expect(row(page, "inspector", "sum")).to_have_text([*map(str, bake.weights[winner.tile].sum(axis=0))])
    expect(row(page, "outputs", "readout")).to_have_text(" ".join(map(str, golden[frame].readout)))
    expect(page.locator("#winners")).to_contain_text(f"pattern {winner.pattern}, tile {winner.tile},")
    assert colour_of(page, x, y, 8) == [0x3F, 0xFF, 0x8A]

    page.click("#estimate")
    report = decima8.estimate_energy(bake, chords, reset_every=8)
    expect(page.locator(".badge")).to_have_text("estimate")
    expect(row(page, "energy", "sparse SOPs").first).to_have_text(f"{report.ops['sop']:,}")
    expect(row(page, "energy", "source")).to_have_text(report.source)
    page.select_option("#target", index=page.locator("#target option").count() - 1)
    expect(row(page, "energy", "source")).to_have_text("<img src=x onerror=alert(1)>")
    assert page.locator("img, b").count() == 0

    page.select_option("#speed", "1000")
    page.click("#play")
    at_frame(page, 199)


def test_a_bad_upload_gives_a_message_and_the_view_goes_on(address, page):
    page.goto(address)
    at_frame(page, 0)
    for kind, contents, message in (
        ("bake", MESH.read_bytes()[:-1], "BakeBadLen"),
        ("tape", MESH.read_bytes(), "this is a bake, not a tape"),
        ("tape", b"", "the tape holds no frames"),
    ):
        upload(page, kind, MARKUP, contents)
        expect(page.locator("#message")).to_contain_text(f"{MARKUP}: {message}")
    page.locator("#frame").fill("7")
    page.keyboard.press("Enter")
    label = decima8.classify(decima8.load_bake(DIGITS / "digits-4096.d8p"), digits()[0][:1])[0]
    expect(row(page, "winners", "domain 0")).to_contain_text(f"pattern {label + 1},")


def test_the_reports_of_run_and_energy_stand_alone(tmp_path, page):
    (bake := tmp_path / f"{MARKUP}.d8p").write_bytes(MESH.read_bytes())
    inputs = "--bake", bake, "--tape", TAPE, "--html", tmp_path / "report.html"
    assert cli("run", *inputs, "--engine", "golden").stdout == cli("run", *inputs[:4]).stdout
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator("h1")).to_contain_text(MARKUP)
    page.locator("#scrub").fill("199")
    at_frame(page, 199)
    golden = decima8.Golden(decima8.load_bake(MESH)).run(decima8.load_tape(TAPE), states=True)
    expect(row(page, "inspector", "accumulator")).to_have_text(str(golden.states.thr_cur[-1, 0]))

    assert cli("energy", *inputs, "--target", "speck").returncode == 0
    page.reload()
    expect(page.locator(".total")).to_have_text("No energy figureestimate")


def test_a_mismatch_shows_both_sides(tmp_path, page):
    weights = [[1] + [0] * 7] + [[0] * 8] * 7
    decima8.save_bake(
        decima8.Bake.build(2, 1, lo=2, hi=3, routing=decima8.Route.BUS_R, weights=weights), tmp_path / "b"
    )
    decima8.save_tape([[level] + [0] * 7 for level in (1, 0, 2, 1)], tmp_path / "t")
    assert (
        cli(
            "check", "--bake", "b", "--tape", "t", "--verilog", planted(tmp_path, *WRONG_COMPARISON), cwd=tmp_path
        ).returncode
        == 1
    )
    page.goto((tmp_path / "build/mismatch.html").as_uri())
    expect(page.locator("h1")).to_contain_text("MISMATCH: frame 2, tile 1")
    expect(page.locator("#grids h2")).to_have_text(["golden", "RTL"])
    expect(page.locator("#inspector .differs td")).to_have_text(["locked, fired", "open"])
