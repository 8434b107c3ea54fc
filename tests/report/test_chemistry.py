import base64
import re
import sys
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from mixtures import mixtures
from rdkit import Chem
from scipy.signal import savgol_filter
from scipy.stats import zscore

import outshine
from outshine.report import chemistry
from outshine.report.page import render_page

RINGS = ["c1ccccc1", "c1ccncc1", "c1ccsc1", "C1CCOCC1", "C1CCCC1", "c1cncnc1", "c1ccoc1", "C1CCNC1"]
CHAINS = ["OC(=O)C", "OC(=O)CC", "CC", "Cl", "N#C", "CCCC", "CN(C)", "FC(F)(F)"]
HOSTILE = "<img src=x onerror=alert(1)> $a^$"


def compounds():
    smiles = pd.Series([chain + ring for ring in RINGS for chain in CHAINS])
    noise = np.random.default_rng(0).normal(0, 0.2, len(smiles))
    return pd.DataFrame(
        {"smiles": smiles, HOSTILE: 3 - 2 * smiles.str.startswith("OC(=O)") + noise}
    )


def select(table, target, **options):
    return outshine.select(table, target, **{"quick": True, "n_jobs": 1, **options})


@pytest.fixture(scope="module")
def bits(tmp_path_factory):
    """As read back from the disk, so that nothing below can lean on the data."""
    folder = tmp_path_factory.mktemp("bits")
    options = {"features": "morgan", "n_bits": 128, "group": "scaffold", "method": "univariate"}
    select(compounds(), HOSTILE, smiles="smiles", **options).save(folder)
    return outshine.load(folder)


def section(study, name):
    return next(part.html for part in chemistry.sections(study) if part.id == name)


def test_the_acid_is_drawn_with_its_smarts_count_and_effect(bits):
    table = compounds()
    acid = bits.fragments.set_index("fragment").loc["*CC(=O)O"]
    pattern = Chem.MolFromSmarts(acid["smarts"])
    has = np.array([Chem.MolFromSmiles(s).HasSubstructMatch(pattern) for s in table["smiles"]])
    assert has.sum() == acid["fragment_molecules"] == 16
    assert acid["fragment_outcome"] == pytest.approx(table[HOSTILE][has].mean())
    assert acid["effect"] < -1
    assert set(bits.fragments["column"]) == set(bits.selected)

    html = section(bits.study, "fragments")
    assert acid["smarts"] in html
    assert "Collides with" in html
    drawings = re.findall(r"data:image/svg\+xml;base64,([^\"]+)", html)
    assert len(drawings) == len(bits.selected)
    shapes = ElementTree.fromstring(base64.b64decode(drawings[0]))
    assert any(shape.tag.endswith("ellipse") for shape in shapes)  # highlighted atoms


def test_the_page_has_the_fragments_and_keeps_users_text_as_text(bits):
    page = render_page(bits.study)
    assert 'id="fragments"' in page
    assert "<img src=x" not in page
    assert "&lt;img src=x onerror=alert(1)&gt; $a^$ lower by" in page


def test_without_rdkit_a_stored_result_keeps_all_but_its_drawings(bits, monkeypatch):
    for module in [name for name in sys.modules if name.startswith("rdkit")]:
        monkeypatch.setitem(sys.modules, module, None)
    html = section(bits.study, "fragments")
    assert "<img" not in html
    assert bits.fragments["smarts"][0] in html
    assert "128 Morgan bits" in " ".join(chemistry.paper_sentences(bits.study))


def test_the_methods_state_the_chemistry(bits):
    text = " ".join(chemistry.paper_sentences(bits.study))
    for fact in ("128 Morgan bits of radius 2", "strip salts", "scaffold stayed together in every"):
        assert fact in text


def test_effects_are_worded_for_each_kind_of_target(bits):
    bit = replace(bits.study.molecules.bits[0], outcome_with=0.6, outcome_without=0.2)
    molecules = replace(bits.study.molecules, bits=(bit,), outcome_class="toxic")
    expected = {
        "regression": "higher by 0.4",
        "classification": "is toxic in 60%, against 20%",
        "survival": "hazard ratio 3.00",
    }
    for task, words in expected.items():
        study = replace(bits.study, task=task, molecules=molecules)
        assert words in chemistry.terminal_lines(study)[0]


def test_each_of_several_targets_has_its_own_effects():
    table = compounds().rename(columns={HOSTILE: "logD"})
    table["charge"] = -5 * table["logD"] + np.cos(table.index)
    result = select(table, ["logD", "charge"], smiles="smiles", features="maccs", method="vip")
    hydroxyl = result.fragments.query("column == 'maccs_139'").set_index("target")["effect"]
    assert hydroxyl.round().to_dict() == {"logD": -2, "charge": 10}
    html = section(result.study, "fragments")
    assert "logD lower by" in html
    assert "charge higher by" in html


def test_descriptors_have_meanings_whether_computed_or_brought():
    table = compounds().rename(columns={HOSTILE: "y"})
    computed = select(table.assign(TPSA=np.cos(table.index)), "y", smiles="smiles", method="vip")
    meanings = chemistry.column_meanings(computed.study)
    assert meanings["rdkit_fr_COO"] == "Number of carboxylic acids"
    assert "TPSA" not in meanings  # one such name alone may be anything
    assert "Number of carboxylic acids" in section(computed.study, "descriptors")

    names = ["MolWt", "TPSA", "Chi0", "qed", "BertzCT", "age"]
    brought = pd.DataFrame(np.random.default_rng(0).normal(size=(64, 6)), columns=names)
    study = select(brought, table["y"], method="vip").study
    assert list(chemistry.column_meanings(study)) == names[:5]


def test_features_none_uses_the_structures_only_for_groups():
    table = compounds().assign(acidity=lambda frame: np.round(frame[HOSTILE]) + np.sin(frame.index))
    result = select(
        table, HOSTILE, smiles="smiles", features="none", group="scaffold", method="vip"
    )
    assert result.study.selection.names == ("acidity",)
    assert list(result.transform(table.drop(columns="smiles"))) == ["acidity"]
    assert "Morgan" not in " ".join(chemistry.paper_sentences(result.study))


@pytest.fixture(scope="module")
def bands(tmp_path_factory):
    folder, (X, y, _) = tmp_path_factory.mktemp("bands"), mixtures()
    method = outshine.IntervalSelector(8, cv=3)
    select(X, y, method=method, spectra="snv+d1").save(folder)
    return outshine.load(folder)


def test_ranges_are_named_and_shaded_on_the_mean_spectrum(bands):
    ends = [tuple(map(float, re.findall(r"\d+", label))) for label in bands.bands]
    inside = [f"{nm:.0f} nm" for first, last in ends for nm in np.arange(first, last + 1, 2)]
    assert inside
    assert sorted(inside) == sorted(bands.selected)
    assert bands.bands[0] in str(bands)
    assert bands.bands[0] in render_page(bands.study)

    ax = outshine.plots.spectrum(bands)
    expected = savgol_filter(zscore(mixtures()[0].to_numpy(), axis=1, ddof=1), 11, 2, 1)
    np.testing.assert_allclose(ax.lines[0].get_ydata(), expected.mean(axis=0), atol=1e-12)
    shade = next(part for part in ax.collections if part.get_label() == "Selected")
    shaded = [path.get_extents().intervalx for path in shade.get_paths()]
    np.testing.assert_allclose(shaded, ends, atol=1)
    assert "(SNV), then Savitzky–Golay first" in chemistry.paper_sentences(bands.study)[0]


def test_transform_and_apply_repeat_the_stored_steps(bands, tmp_path):
    new = mixtures(seed=1, n_rows=5)[0]
    values = savgol_filter(zscore(new.to_numpy(), axis=1, ddof=1), 11, 2, 1)
    expected = pd.DataFrame(values, columns=new.columns)[bands.selected]
    np.testing.assert_allclose(bands.transform(new), expected, atol=1e-12)
    new.to_csv(tmp_path / "new.csv", index=False)
    bands.apply(tmp_path / "new.csv", tmp_path / "out.csv")
    np.testing.assert_allclose(pd.read_csv(tmp_path / "out.csv"), expected, atol=1e-9)
