format: 2
file: bam_alkali_activated.csv
url: https://raw.githubusercontent.com/BAMcvoelker/SequentialLearningApp/f3c65f4f7d470b88a8d8460f7ebb85424c58f999/BenchmarkingExampleData.csv
sha256: 4405855ac5d9090eaae4eddaeb2e8ee5c343fb3101416a75ec228f792f5940d3
encoding: utf-8
separator: ','
other_columns: ignore
size: 36 rows
licence: MIT
citation: Völker et al., 2022, doi:10.13140/RG.2.2.33502.92480/1
# Total aggregates and CO2 follow from the columns below; slump is an outcome.
columns:
  - {header: SiO2, kind: property, role: input, name: SiO2, unit: '%'}
  - {header: CaO, kind: property, role: input, name: CaO, unit: '%'}
  - {header: SO3, kind: property, role: input, name: SO3, unit: '%'}
  - {header: FA (kg/m3), kind: ingredient, role: input, name: fly_ash, unit: kg/m³}
  - {header: GGBFS (kg/m3), kind: ingredient, role: input, name: slag, unit: kg/m³}
  - {header: Coarse aggregate (kg/m3), kind: ingredient, role: input, name: coarse_aggregate, unit: kg/m³}
  - {header: Fine aggregate (kg/m3), kind: ingredient, role: input, name: fine_aggregate, unit: kg/m³}
  - {header: Na2SiO3, kind: ingredient, role: input, name: sodium_silicate, unit: kg/m³}
  - {header: Na2O (Dry), kind: ingredient, role: input, name: dry_Na2O, unit: kg/m³}
  - {header: Sio2 (Dry), kind: ingredient, role: input, name: dry_SiO2, unit: kg/m³}
  - {header: Superplasticizer, kind: ingredient, role: input, name: superplasticizer, unit: kg/m³}
  - {header: water -eff, kind: ingredient, role: input, name: water, unit: kg/m³}
  - {header: fc 28-d - Target (MPa), kind: result, role: target, name: compressive, unit: MPa, age: 28}
