"""On a local cluster of worker processes, with the data already in their memory."""

import dask.array as da
from dask_ml.linear_model import LinearRegression
from dask_ml.preprocessing import StandardScaler
from distributed import Client, LocalCluster, wait

import unitless as ul
from benchmarks.data import label
from benchmarks.harness import Case, Peer


def on_cluster(rows, columns):
    random = da.random.default_rng(0)
    X = random.random((rows, columns), chunks=(rows // 8, columns)).persist()
    y = (X.sum(axis=1) + random.normal(size=rows, chunks=rows // 8)).persist()
    wait([X, y])
    shape = label(rows, columns, "Dask array")
    peer = Peer("dask-ml `LinearRegression`", lambda: LinearRegression().fit(X, y), 5)
    yield Case("Exact fit", shape, lambda: ul.Regressor().fit(X, y), [peer])
    frame = X.to_dask_dataframe([f"c{j}" for j in range(columns)]).persist()
    for note, data in (("Dask array", X), ("Dask frame", frame)):

        def scale(scaler, data=data):
            return lambda: wait(scaler.fit(data).transform(data).persist())

        peer = Peer("dask-ml `StandardScaler`", scale(StandardScaler()), 2)
        shape = label(rows, columns, note)
        yield Case("`zscore`, fit and transform", shape, scale(ul.Scaler()), [peer])


def cases():
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster):
        yield from on_cluster(4_000_000, 20)
