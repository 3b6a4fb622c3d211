"""Every study, in the order of the sources."""

from onebit.studies.published import (
    bpa,
    exploration,
    identification,
    kernels,
    multilabel,
    ol2m,
    pab,
    scalarizations,
)
from onebit.studies.study import Study

STUDIES: tuple[Study, ...] = (
    scalarizations.SCALARIZATIONS,
    # Classification
    *(pab.SYNSEP, pab.SYNNONSEP, pab.RCV1),
    *(bpa.SYNSEP, bpa.SYNNONSEP, bpa.RCV1, bpa.PENDIGITS, bpa.LETTER),
    *(exploration.SYNNONSEP, exploration.RCV1, exploration.LETTER),
    *(kernels.PENDIGITS, kernels.SEGMENT),
    # Tagging, fronts and the logit model
    *(multilabel.RCV1, multilabel.YEAST),
    *(identification.TEN_ARMS, identification.THIRTY_ARMS),
    *(ol2m.FINITE, ol2m.BALL),
)
