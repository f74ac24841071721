format: 3
file: natural_fibre_rac.xlsx
sheet: Sheet1
url: https://raw.githubusercontent.com/Rahataah/Hybrid-Machine-Learning-Prediction-of-Concrete-Properties-including-SHAP-PDP-analysis/3078d79d2311241708f1cc44dbf0fc22500d03da/data/dataset.xlsx
sha256: 06e41ecfe54ffbadb2c72f703cd9e714aac285e4611e55b113ce8dd52643af2b
size: 534 compressive and 497 splitting rows, of 22 studies
licence: CC0
citation: Rahataah, Hybrid-Machine-Learning-Prediction-of-Concrete-Properties-including-SHAP-PDP-analysis, GitHub
missing: [x]
columns:
  - {header: Cement (kg/m3), kind: ingredient, role: input, name: cement, unit: kg/m³, material: cement, basis: m3}
  - {header: Water/Binder Ratio, kind: derived, role: input, name: water_binder, material: water, basis: binder, includes: group}
  - {header: Fine Aggregate (kg/m3), kind: ingredient, role: input, name: fine_aggregate, unit: kg/m³, material: fine_aggregate, basis: m3}
  - {header: Coarse Aggregate (kg/m3), kind: ingredient, role: input, name: coarse_aggregate, unit: kg/m³, material: coarse_aggregate, basis: m3, includes: replacements}
  - {header: Recycled course aggregate percentage (%), kind: ingredient, role: input, name: recycled_percent, unit: '%', material: recycled_coarse_aggregate, basis: coarse_aggregate}
  - {header: SCM (kg/m3), kind: ingredient, role: input, name: addition, unit: kg/m³, material: addition, basis: m3}
  - {header: Superplasticizer (kg/m3), kind: ingredient, role: input, name: superplasticizer, unit: kg/m³, material: superplasticizer, basis: m3}
  # The file does not say of what this is a share. Fibres are usually dosed by volume.
  - {header: Natural fiber (%), kind: ingredient, role: input, name: fibre_percent, unit: '%', material: plant_fibre, basis: volume}
  - {header: Fiber Type, kind: property, role: input, name: fibre_type, text: true}
  - {header: Length (mm), kind: property, role: input, name: fibre_length, unit: mm}
  - {header: Age (day), kind: condition, role: condition, name: age, unit: days}
  - {header: Compressive Strength (MPa), kind: result, role: target, name: compressive, unit: MPa}
  - {header: Split Tensile Strength (MPa), kind: result, role: target, name: splitting, unit: MPa}
  - {header: Source, kind: label, role: study}
