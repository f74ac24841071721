format: 2
file: global_scm.xlsx
sheet: Sheet1
url: https://raw.githubusercontent.com/jdai4790/green_concrete/9c45d504e603b160cb5b8cd2f6917b959c8b5151/data/dataset.xlsx
sha256: 1cbbd4234f0c8b52497ce6e0bb056c46e4ba8e5fa91324693688db1424c99279
other_columns: ignore
# Its published scores rest on these mixes.
mixes_within: table
size: 1,456 compressive, 395 splitting, 280 flexural, 203 modulus and 204 chloride rows; 122 of them are also in yeh
licence: CC BY 4.0, as third parties report it
citation: Mendeley Data, record npwgdyy4np
missing: [-1]
columns:
  - {header: Cement(kg/m3), kind: ingredient, role: input, name: cement, unit: kg/m³}
  - {header: Water(kg/m3), kind: ingredient, role: input, name: water, unit: kg/m³}
  - {header: Coarse aggregate(kg/m3), kind: ingredient, role: input, name: coarse_aggregate, unit: kg/m³}
  - {header: Fine aggregate(kg/m3), kind: ingredient, role: input, name: fine_aggregate, unit: kg/m³}
  - {header: FA (kg/m3), kind: ingredient, role: input, name: fly_ash, unit: kg/m³}
  - {header: SF (kg/m3), kind: ingredient, role: input, name: silica_fume, unit: kg/m³}
  - {header: GGBFS (kg/m3), kind: ingredient, role: input, name: slag, unit: kg/m³}
  - {header: SP (kg/m3), kind: ingredient, role: input, name: superplasticizer, unit: kg/m³}
  - {header: Cylinder compressive strength (MPa), kind: result, role: target, name: compressive, unit: MPa, age: 28, specimen: cylinder}
  - {header: Splitting tensile strength (MPa), kind: result, role: target, name: splitting, unit: MPa, age: 28}
  - {header: Flexural strength (MPa), kind: result, role: target, name: flexural, unit: MPa, age: 28}
  - {header: Elastic modulus (GPa), kind: result, role: target, name: modulus, unit: GPa, age: 28}
  - {header: Chloride permeability (Coulomb) 28d, kind: result, role: target, name: chloride, unit: coulombs, age: 28}
  - {header: Reference, kind: label, role: study}
