"""A release loses nothing of people's, leaks nothing, and stays within the Hub's limits."""

import io
import shutil
from pathlib import Path

import pytest
from huggingface_hub.utils import _auth
from PIL import ExifTags, Image

from blockfactory import BlockfactoryError, InputError, build_dataset, load_recipe, verify_dataset
from blockfactory.dataset import assets
from blockfactory.dataset.lerobot_v21.export import export
from blockfactory.hub import transaction
from blockfactory.recipe.assets.store import asset_content
from support.datasets import contents
from support.hub.routes import IDENTITY
from support.hub.store import Repo
from support.recipes import write
from support.releases import REPO, assert_released, command, published, release, small

GATED = "license: cc-by-4.0\nextra_gated_fields:\n  Lab: text"


def card_of(hub, revision="main"):
    return hub.repos[REPO].contents(revision)["README.md"].decode()


@pytest.mark.slow
@pytest.mark.parametrize("branch", ["main", "v3.0"])
def test_edits_on_the_hub_survive_scheduled_releases(hub, branch):
    release("--episodes", 1)
    text = card_of(hub).replace("license: apache-2.0", GATED, 1) + "\n## Citation\n\n@misc{ours}\n"
    hub.repos[REPO].edit({"README.md": text.replace("\n", "\r\n").encode()}, branch)
    for version in ("1.1.0", "1.2.0"):
        shutil.rmtree("out")
        assert release("--grow", 1)["version"] == version
        text = card_of(hub, f"release-{version}")
        assert text == card_of(hub) == card_of(hub, "v3.0")
        assert text.startswith("---\nlicense: cc-by-4.0\n") and "extra_gated_fields:\n  Lab: text" in text
        assert text.count("## Citation\n\n@misc{ours}") == text.count("**This is") == 1
    assert not command("verify", f"{REPO}@latest")["faults"]


def test_the_first_release_keeps_the_card_that_the_repository_was_made_with(hub, three):
    hub.repos[REPO] = Repo()
    hub.repos[REPO].edit({"README.md": f"---\n{GATED}\n---\n\nCite @misc{{ours}}.\n".encode()})
    command("publish", three, "--repo", REPO, "--adopt")
    text = card_of(hub)
    assert text.startswith("---\nlicense: cc-by-4.0\n") and "extra_gated_fields:\n  Lab: text" in text
    assert text.index("Cite @misc{ours}.") > text.index("## Licence") and "licence apache" not in text


def test_an_export_of_a_release_has_the_terms_that_its_repository_has_now(hub, three):
    published(three)
    hub.repos[REPO].edit({"README.md": card_of(hub).replace("license: apache-2.0", GATED, 1).encode()})
    command("export", f"{REPO}@latest", "--out", "old")
    text = Path("old/README.md").read_text()
    assert text.startswith("---\nlicense: cc-by-4.0\n") and "Lab: text" in text and "**This is" not in text


def test_a_licence_in_the_card_is_checked_before_the_upload(hub, three, tmp_path):
    card = shutil.copytree(three, tmp_path / "edited") / "README.md"
    card.write_text(card.read_text().replace("license: apache-2.0", "license: CC-BY-4.0"))
    with pytest.raises(InputError, match="the card's license"):
        command("publish", card.parent, "--repo", REPO, "--dry-run")


def test_a_published_edit_outlives_the_folder_that_had_it(hub, three, five, tmp_path):
    card = shutil.copytree(three, tmp_path / "edited") / "README.md"
    card.write_text(card.read_text() + "\nMine.\n")
    assert [published(card.parent).status for _ in range(2)] == ["released", "unchanged"]
    published(five)
    assert card_of(hub).count("\nMine.\n") == 1


def test_a_card_on_the_hub_that_is_not_unicode_stops_the_release(hub, three, five):
    published(three)
    hub.repos[REPO].edit({"README.md": card_of(hub).encode() + "Спасибо".encode("cp1251")})
    with pytest.raises(InputError, match="save it as UTF-8"):
        published(five)


def test_a_trial_is_not_published_over_a_larger_release(hub, three, five):
    published(five)
    with pytest.raises(InputError, match="has 5 episodes; pass --allow-shrink to release only 3"):
        published(three)
    assert command("publish", three, "--repo", REPO, "--allow-shrink")["version"] == "2.0.0"


def test_extends_passes_on_the_terms_and_not_the_repository(tmp_path):
    write(tmp_path / "a.yaml", "extends: smoke\npublish: {repo: lab/a, license: mit, private: yes}")
    assert load_recipe(tmp_path / "a.yaml").publish.repo == "lab/a"
    terms = load_recipe(write(tmp_path / "b.yaml", "extends: a.yaml")).publish
    assert (terms.repo, terms.license, terms.private) == (None, "mit", True)


def test_it_says_that_a_repository_is_public_and_a_recipe_can_keep_it_private(hub, three, tmp_path):
    said = []
    published(three, say=lambda line: said.append((line, len(hub.writes()))))
    assert "will be public" in said[0][0] and said[0][1] == 0
    assert command("publish", three, "--repo", REPO)["private"] is False
    private = small(tmp_path / "private", 3, "publish: {private: true}")
    with pytest.raises(InputError, match="is public"):
        published(private)
    assert command("publish", private, "--repo", "lab/other")["private"] and hub.repos["lab/other"].private
    assert release("--episodes", 1, "--set", "publish.private=true", "--repo", "lab/third")["private"]


def tagged_recipe():
    """A photo on its side, with a place, an owner and a comment."""
    exif = Image.Exif()
    exif[ExifTags.Base.Artist], exif[ExifTags.Base.Orientation] = "SECRET", 6
    exif[ExifTags.IFD.GPSInfo] = {ExifTags.GPS.GPSAreaInformation: b"SECRET"}
    Image.radial_gradient("L").resize((24, 16)).save("home.jpg", exif=exif, comment="SECRET", xmp=b"SECRET")
    return load_recipe("smoke", ["episodes=1", "fps=5", "domain.look.table=home.jpg"])


def test_a_dataset_has_a_photos_pixels_alone(hub):
    build_dataset(tagged_recipe(), "out", 1)
    assert b"SECRET" not in b"".join(contents(Path("out")).values())
    [stored] = map(Image.open, Path("out/meta/assets").iterdir())
    assert stored.size == (16, 24) and not stored.getexif()


def test_the_tags_in_an_earlier_dataset_are_neither_uploaded_nor_exported(hub, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(assets, "stored_content", asset_content)  # as format 2 stored them
        build_dataset(tagged_recipe(), "out", 1, keep_cache=False)
    before = contents(Path("out"))
    assert b"SECRET" in b"".join(before.values()) and not verify_dataset("out")
    assert [published(Path("out")).status for _ in range(2)] == ["released", "unchanged"]
    export(Path("out"), Path("old"))
    uploaded = hub.repos[REPO].contents()
    assert b"SECRET" not in b"".join([*uploaded.values(), *contents(Path("old")).values()])
    assert all(b"SECRET" not in request.body for request in hub.requests) and contents(Path("out")) == before
    [photo] = (content for name, content in uploaded.items() if "assets" in name)
    assert Image.open(io.BytesIO(photo)).size == (16, 24)
    assert command("build", f"{REPO}@latest", "--workers", 1, "--no-cache", "--out", "again")["matches"]


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """Of 47 files."""
    folder = tmp_path_factory.mktemp("exported")
    export(small(folder / "source", 12), folder / "export")
    return folder / "export"


def test_more_files_than_one_commit_takes_are_refused_before_the_first_byte(hub, exported, monkeypatch):
    assert hub.most_large_files == transaction.MOST_FILES
    monkeypatch.setattr(transaction, "MOST_FILES", 30)
    with pytest.raises(InputError, match=r"changes \d+ files, and the Hub takes 30 in one commit"):
        published(exported)
    assert [request.path for request in hub.writes()] == ["/api/repos/create"]


def test_a_large_release_takes_few_commits_and_waits_for_the_hourly_limit(hub, exported, monkeypatch):
    assert len(list(transaction._doubling([""] * transaction.MOST_FILES, 0))) < 10
    monkeypatch.setattr(transaction, "COMMIT_FILES", 2)
    hub.commits_per_hour = 4
    assert published(exported).status == "released"
    assert len(hub.commit_times) <= 8 and sum(hub.waits) >= 3600


def test_a_hub_that_is_too_slow_for_the_last_commit_shows_early(hub, exported, monkeypatch):
    monkeypatch.setattr(transaction, "COMMIT_FILES", 2)
    hub.seconds_per_file = 10
    with pytest.raises(
        BlockfactoryError, match=r"over 60 s for a commit of 8 files\. Release fewer episodes"
    ):
        published(exported)
    assert len(hub.repos[REPO].large) <= 16 and not hub.repos[REPO].contents()


def test_a_trusted_publishers_token_that_expires_within_a_commit_is_renewed(hub, three, five, monkeypatch):
    published(three)
    monkeypatch.delenv("HF_TOKEN")
    monkeypatch.setenv("HF_OIDC_RESOURCE", f"datasets/{REPO}")
    monkeypatch.setenv("HF_OIDC_ID_TOKEN", IDENTITY)
    monkeypatch.setattr(_auth, "_OIDC_TOKEN_CACHE", None)
    monkeypatch.setattr(_auth, "time", type("Clock", (), {"monotonic": lambda: hub.now}))
    statuses = []

    def slowly(request, proceed):
        hub.busy_seconds += 3600 * (request.method == "PUT")
        statuses.append((reply := proceed()).status)
        return reply

    hub.intercept = slowly
    published(five)
    assert 401 in statuses and len(hub.expiries) > 1
    assert_released(hub, five, "1.0.0", "1.1.0")
