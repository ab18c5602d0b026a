"""The power studies, as plans."""

from rareweak import power
from rareweak_service.operations.models import build_model
from rareweak_service.schemas.power import CohortPowerJob, IsingPowerJob, MixturePowerJob


def of_cohort(request: CohortPowerJob) -> power.CohortPowerStudy:
    """A study of the cohort test."""
    return power.CohortPowerStudy(**request.options())


def of_ising(request: IsingPowerJob) -> power.IsingStudy:
    """A study of the Ising tests."""
    return power.IsingStudy(build_model(request.model), **request.options("model"))


def of_mixture(request: MixturePowerJob) -> power.MixtureStudy:
    """A study of the mixture tests."""
    return power.MixtureStudy(request.family.build(), **request.options("family"))
