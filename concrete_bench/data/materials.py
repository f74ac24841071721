"""What is known of the ingredients themselves."""

from concrete_bench import columns

#: In kg a litre. The powders' and aggregates' are close to the medians of the 49 studies that Xie
#: et al. survey (Journal of Cleaner Production, 2020); superplasticizer counts as a liquid.
DENSITIES = {
    columns.CEMENT: 3.15,
    "slag": 2.90,
    "fly_ash": 2.30,
    "silica_fume": 2.20,
    "metakaolin": 2.60,
    "bagasse_ash": 2.30,
    "limestone": 2.70,
    columns.WATER: 1.0,
    "superplasticizer": 1.10,
    "coarse_aggregate": 2.67,
    "fine_aggregate": 2.62,
}
#: Stands in for any other ingredient's, where volumes are only compared with one another.
MINERAL_DENSITY = 2.6
