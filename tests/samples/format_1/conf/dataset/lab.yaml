# A concrete_bench data set card. Edit it freely; docs/data.md describes every key.
# role: input, condition (an input that is not part of the mix), target, mix, study or ignore.
# unit is the unit in the file. zero_if lists the kinds of cell that mean "none of it".
format: 1
file: ../../lab.csv
origin: simulated
size: 24 rows
licence: ''
citation: ''
columns:
  - {header: Cement (kg/m3), role: input, name: cement, unit: kg/m³, zero_if: [dash]}
  - {header: Water (kg/m3), role: input, name: water, unit: kg/m³}
  - {header: Age (days), role: condition, name: age, unit: days}
  - {header: Strength (MPa), role: target, name: compressive, unit: MPa}
