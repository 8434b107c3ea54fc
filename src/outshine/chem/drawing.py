"""A fragment, drawn on a molecule that has it."""

import re

from outshine.chem.recipe import rdkit
from outshine.results.molecules import Fragment

WIDTH, HEIGHT = 260, 170
HIGHLIGHT = (0.99, 0.82, 0.45)
# RDKit repeats these on every stroke, which doubles a page of hundreds of drawings.
_REDUNDANT = re.compile(
    r" class='[^']*'|;(?:fill-rule:evenodd|(?:fill|stroke)-opacity:1|stroke-linecap:butt"
    r"|stroke-linejoin:miter|font-(?:style|weight):normal|text-anchor:start)(?=[;'])"
)


def draw_fragment(fragment: Fragment) -> str | None:
    """Return an SVG of the example with every match highlighted, or None if it is unreadable."""
    chem, draw = rdkit("Chem"), rdkit("Chem.Draw.rdMolDraw2D")
    with rdkit("rdBase").BlockLogs():
        molecule = chem.MolFromSmiles(fragment.example)
        pattern = chem.MolFromSmarts(fragment.smarts)
        if molecule is None or pattern is None:
            return None
        matches = molecule.GetSubstructMatches(pattern)
        bonds = {
            molecule.GetBondBetweenAtoms(
                match[b.GetBeginAtomIdx()], match[b.GetEndAtomIdx()]
            ).GetIdx()
            for match in matches
            for b in pattern.GetBonds()
        }
        # Letters as text and not as outlines make the picture a third of the size.
        canvas = draw.MolDraw2DSVG(WIDTH, HEIGHT, noFreetype=True)
        options = canvas.drawOptions()
        options.setHighlightColour(HIGHLIGHT)
        options.bondLineWidth = 1.5
        options.fixedBondLength = 22
        atoms = sorted({atom for match in matches for atom in match})
        draw.PrepareAndDrawMolecule(
            canvas, molecule, highlightAtoms=atoms, highlightBonds=sorted(bonds)
        )
        canvas.FinishDrawing()
    return _REDUNDANT.sub("", canvas.GetDrawingText())
