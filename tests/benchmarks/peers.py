"""What the whole-app benchmark times beside each feature.

Each function takes the input's path, does what should not be timed, and returns the call to time.
"""

from functools import partial

import fastexcel
import numpy as np
import pyarrow.csv
import pyarrow.parquet as pq
import soundfile
from sklearn.cluster import KMeans
from sklearn.decomposition import NMF, PCA, FactorAnalysis, FastICA, KernelPCA, SparsePCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from engine.methods.cluster import mixture_em
from engine.readers import read
from engine.trials.conversion import as_trials
from tests.benchmarks import manifolds, stability, tsne
from tests.benchmarks.inputs import N_GROUPS

K = 5
N_LATENTS = 3
UMAP_COMPILES_FROM_ROWS = 4200


def _values(path, load=read):
    dataset = load(path)
    return np.ascontiguousarray(dataset.values[:, dataset.starting_slots])


def _trials(path):
    return as_trials(read(path))


def _standardised(fit):
    def preprocess(path):
        values = _values(path)
        return lambda: fit(StandardScaler().fit_transform(values))

    return preprocess


def _model(*steps):
    return _standardised(make_pipeline(*steps).fit_transform)


def csv(path):
    return partial(pyarrow.csv.read_csv, path)


def xlsx(path):
    return lambda: fastexcel.read_excel(path).load_sheet(0).to_arrow()


def parquet(path):
    return partial(pq.read_table, path)


pca = _model(PCA(K))
ica = _model(FastICA(K, whiten_solver="eigh", random_state=0))
sparse_pca = _model(SparsePCA(K, alpha=10, method="cd", random_state=0))
factors = _model(FactorAnalysis(K, rotation="varimax"))
kernel_pca = _model(KernelPCA(K, kernel="rbf", eigen_solver="arpack"))
kmeans = _model(KMeans(N_GROUPS, n_init=10, random_state=0))
isomap = _standardised(partial(manifolds.peer, "isomap"))
lle = _standardised(partial(manifolds.peer, "lle"))
open_tsne = _standardised(partial(tsne.open_tsne, k=2))


def umap(path):
    manifolds.peer("umap", _values(path)[:UMAP_COMPILES_FROM_ROWS])
    return _standardised(partial(manifolds.peer, "umap"))(path)


def lda(path):
    groups = pq.read_table(path)["group"].combine_chunks().dictionary_encode().indices.to_numpy()
    model = LinearDiscriminantAnalysis("eigen", n_components=K)
    return _standardised(partial(model.fit_transform, y=groups))(path)


def nmf(path):
    steps = StandardScaler(with_mean=False), NMF(K, random_state=0)
    return partial(make_pipeline(*steps).fit_transform, _values(path))


def mixture(path):
    model = GaussianMixture(
        N_GROUPS, tol=mixture_em.TOLERANCE, n_init=mixture_em.MAX_STARTS, random_state=0
    )
    return _standardised(make_pipeline(PCA(30), model).fit_predict)(path)


def som(path):
    from tests.benchmarks.parts_and_clusters import train_minisom

    return _standardised(train_minisom)(path)


def bootstrap(path):
    return partial(stability.plain_loop, _values(path), "standard", stability.REPLICATES)


def voices(path):
    model = FastICA(whiten_solver="eigh", random_state=0)
    return partial(model.fit_transform, soundfile.read(path, dtype="float32")[0])


def room(path):
    from tests.benchmarks import rooms

    return partial(rooms.peer, soundfile.read(path)[0], "auxiva", 4096)


def latent_pca(path):
    return partial(PCA(N_LATENTS).fit_transform, _values(path, _trials))


def latent_factors(path):
    return partial(FactorAnalysis(N_LATENTS).fit_transform, _values(path, _trials))


def elephant(path):
    from tests.benchmarks import gpfa

    return partial(gpfa.by_elephant, gpfa.as_sequences(_trials(path)), N_LATENTS)
