"""Families with random parameters."""

from hypothesis import strategies as st

from rareweak import mixtures

R = st.floats(0.01, 1.5)


def _equicorrelated(r, share, dimension):
    rho = share if share > 0 else share / (dimension - 1)
    return mixtures.Equicorrelated(r=r, rho=rho, dimension=dimension)


FAMILIES = {
    "normal": st.builds(mixtures.Normal, r=R),
    "brownian_drift": st.builds(mixtures.BrownianDrift, r=R),
    "multivariate_normal": st.builds(
        lambda r, c: mixtures.MultivariateNormal(
            r=r, direction=[2, -1], covariance=[[1, c], [c, 1]]
        ),
        R,
        st.floats(-0.8, 0.8),
    ),
    "heteroscedastic_normal": st.builds(
        mixtures.HeteroscedasticNormal, r=R, variance=st.floats(0.1, 6)
    ),
    "two_directions": st.builds(
        lambda r, x: mixtures.TwoDirections(r=r, u=[1, 0], v=[x, 1]), R, st.floats(-5, 5)
    ),
    "symmetric_clusters": st.builds(mixtures.SymmetricClusters, r=R),
    "low_rank": st.builds(mixtures.LowRank, r=st.floats(0.3, 20)),
    "equicorrelated": st.builds(_equicorrelated, R, st.floats(-0.9, 0.9), st.integers(2, 8)),
    "block_model": st.builds(mixtures.BlockModel, r=R),
    "side_information": st.builds(mixtures.SideInformation, r=R, rho=R),
    "curie_weiss": st.builds(mixtures.CurieWeiss, theta=st.floats(0.2, 2.5), mu=st.floats(0.2, 4)),
    "exponential": st.builds(mixtures.Exponential, r=R, parametrization=st.just("rate")),
}
