"""The column names that carry meaning. Every other input keeps its own name."""

AGE = "age"
CEMENT = "cement"
WATER = "water"
WATER_BINDER = "water_binder"

BINDERS = (CEMENT, "slag", "fly_ash", "silica_fume", "metakaolin", "bagasse_ash", "limestone")
AGGREGATES = ("coarse_aggregate", "fine_aggregate")
INGREDIENTS = (*BINDERS, WATER, "superplasticizer", *AGGREGATES)

AGE_UNIT = "days"
MASS_UNIT = "kg/m³"
STRENGTH_UNIT = "MPa"
