"""outshine beside other Boruta packages, with equal threads. Peers not installed are left out."""

import warnings
from importlib.util import find_spec

from common import generate, header, load, parser_with_data, row, timed
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

import outshine


def shadow(X, y, threads):
    return outshine.ShadowSelector(random_state=0, n_jobs=threads).fit(X, y).support_


def boruta(X, y, threads):
    return outshine.BorutaSelector(random_state=0, n_jobs=threads).fit(X, y).support_


def boruta_py(X, y, threads):
    from boruta import BorutaPy

    kind = RandomForestRegressor if y.dtype.kind == "f" else RandomForestClassifier
    forest = kind(max_depth=7, max_features="sqrt", n_jobs=threads)
    return BorutaPy(forest, n_estimators="auto", random_state=0).fit(X, y).support_


def bankai(X, y, threads):
    from bankai_boruta import BankaiBoruta
    from bankai_random_forest import BankaiRandomForestClassifier

    # Its default forest, as its README writes it out, with our number of threads.
    forest = BankaiRandomForestClassifier(
        extra_trees=True,
        extra_trees_backend="exact",
        importance_type="gain",
        max_depth=6,
        n_jobs=threads,
    )
    selector = BankaiBoruta(forest, n_estimators="auto", random_state=0)
    return selector.fit(X.astype("float32"), y).support_


def contenders(X, y):
    yield "`ShadowSelector`", shadow
    yield "`BorutaSelector`", boruta
    if find_spec("bankai_boruta") and y.dtype.kind != "f":
        yield "bankai-boruta", bankai
    if find_spec("boruta") and len(X) < 10_000:  # beyond that it takes over ten minutes
        yield "BorutaPy", boruta_py


def main():
    parser = parser_with_data(__doc__)
    parser.add_argument("--tables", nargs="+", default=["madelon", "logS", "golub", "generated"])
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--repeats", type=int, default=3)
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    boruta(*generate(200, 10)[:2], 1)  # load the compiled kernels

    header("Table", "Method", "Seconds", "× `ShadowSelector`", "× `BorutaSelector`", "Found")
    for name in args.tables:
        X, y, relevant = load(args.data, name)
        ours = []
        for label, method in contenders(X, y):
            seconds, kept = timed(lambda: method(X, y, args.threads), args.repeats)  # noqa: B023
            found = f"{kept.sum():,}"
            if relevant is not None:
                found = f"{kept[relevant].sum()} of {relevant.sum()}, {kept[~relevant].sum()} false"
            ratios = [f"{seconds / own:.1f}" for own in ours] if len(ours) == 2 else ["", ""]
            if len(ours) < 2:
                ours.append(seconds)
            row(name, label, f"{seconds:.2f}", *ratios, found)


if __name__ == "__main__":
    main()
