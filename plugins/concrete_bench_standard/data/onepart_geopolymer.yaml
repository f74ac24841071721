format: 3
file: onepart_geopolymer.csv
url: https://raw.githubusercontent.com/vnageshwaran-de/geopolymer-ml-design/c2f7363509c8e15c05ca1897829045dd78dc24c8/data/onepart_geopolymer_dataset.csv
sha256: 187f6361c137c368386790984f553ec9742d531d8ea25b3963066f71a351501b
encoding: utf-8
separator: ','
size: 80 rows, of 12 studies
licence: CC BY 4.0
citation: Faridmehr, Sahraei, Nehdi and Valerievich, Materials 16, 2348, 2023; data doi:10.5281/zenodo.21138235
columns:
  - {header: FlyAsh_pct, kind: ingredient, role: input, name: fly_ash_percent, unit: '%', material: fly_ash, basis: binder}
  - {header: GGBS_pct, kind: ingredient, role: input, name: slag_percent, unit: '%', material: slag, basis: binder}
  - {header: Na2O_pct, kind: property, role: input, name: Na2O, unit: '%'}
  - {header: Water_Binder, kind: derived, role: input, name: water_binder, material: water, basis: binder, includes: group}
  - {header: Curing_temp_C, kind: condition, role: condition, name: curing_temperature, unit: °C}
  - {header: Strength_MPa, kind: result, role: target, name: compressive, unit: MPa, age: 28}
  - {header: SourceRef, kind: label, role: study}
  - {header: MixNo, kind: label, role: ignore}
