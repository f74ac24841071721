"""The names that ``import`` gives the commonest inputs, and the standard units.

What an input is, under any name, is in ``Data.batching``.
"""

AGE = "age"
CEMENT = "cement"
WATER = "water"
WATER_BINDER = "water_binder"
SPECIMEN = "specimen"

BINDERS = (CEMENT, "slag", "fly_ash", "silica_fume", "metakaolin", "bagasse_ash", "limestone")
AGGREGATES = ("coarse_aggregate", "fine_aggregate")
SUPERPLASTICIZER = "superplasticizer"
INGREDIENTS = (*BINDERS, WATER, SUPERPLASTICIZER, *AGGREGATES)

#: What readers see. Any other name of lower-case words just gets its spaces and a capital.
DISPLAY_NAMES = {
    AGE: "Age",
    "fly_ash": "Fly ash",
    WATER_BINDER: "Water/binder ratio",
    "compressive": "Compressive strength",
    "splitting": "Splitting tensile strength",
    "flexural": "Flexural strength",
}

#: The inputs that must be above 0.
POSITIVE = (WATER, WATER_BINDER, AGE)

#: The ages at which concrete is tested, in days.
USUAL_AGES = (1, 2, 3, 5, 7, 14, 21, 28, 56, 60, 90, 91, 120, 180, 270, 360, 365)

STANDARD_AGE = 28.0

AGE_UNIT = "days"
MASS_UNIT = "kg/m³"
STRENGTH_UNIT = "MPa"
#: The units in which an ingredient is weighed or measured out.
AMOUNT_UNITS = (MASS_UNIT, "l/m³", "kg", "lb", "g", "l", "ml")
