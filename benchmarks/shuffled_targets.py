"""How often the default method selects nothing from a real table whose target is shuffled."""

import numpy as np
from common import header, load, parser_with_data, row

import outshine

if __name__ == "__main__":
    parser = parser_with_data(__doc__)
    parser.add_argument("--shuffles", type=int, default=50)
    args = parser.parse_args()
    header("Table", "Empty selections")
    for name in ("logS", "gasoline", "golub"):
        X, y, _ = load(args.data, name)
        empty = 0
        for seed in range(args.shuffles):
            shuffled = np.random.default_rng(seed).permutation(y)
            selector = outshine.ShadowSelector(random_state=0, n_jobs=-1).fit(X, shuffled)
            empty += not selector.support_.any()
        row(name, f"{empty} of {args.shuffles}")
