format: 1
file: global_scm.xlsx
sheet: Sheet1
url: https://raw.githubusercontent.com/jdai4790/green_concrete/9c45d504e603b160cb5b8cd2f6917b959c8b5151/data/dataset.xlsx
sha256: 1cbbd4234f0c8b52497ce6e0bb056c46e4ba8e5fa91324693688db1424c99279
size: 1,456 compressive, 395 splitting and 280 flexural rows; 122 of them are also in yeh
licence: CC BY 4.0, as third parties report it
citation: Mendeley Data, record npwgdyy4np
missing: [-1]
columns:
  - {header: Cement(kg/m3), role: input, name: cement, unit: kg/m³}
  - {header: Water(kg/m3), role: input, name: water, unit: kg/m³}
  - {header: Coarse aggregate(kg/m3), role: input, name: coarse_aggregate, unit: kg/m³}
  - {header: Fine aggregate(kg/m3), role: input, name: fine_aggregate, unit: kg/m³}
  - {header: FA (kg/m3), role: input, name: fly_ash, unit: kg/m³}
  - {header: SF (kg/m3), role: input, name: silica_fume, unit: kg/m³}
  - {header: GGBFS (kg/m3), role: input, name: slag, unit: kg/m³}
  - {header: SP (kg/m3), role: input, name: superplasticizer, unit: kg/m³}
  - {header: Cylinder compressive strength (MPa), role: target, name: compressive, unit: MPa}
  - {header: Splitting tensile strength (MPa), role: target, name: splitting, unit: MPa}
  - {header: Flexural strength (MPa), role: target, name: flexural, unit: MPa}
  - {header: Reference, role: study}
