format: 3
file: aab_binders.xlsx
sheet: DesignSpace
url: https://raw.githubusercontent.com/iterateccvoelker/Sequential-Learning-for-AAB-discovery/e20e66e85b56004e5cecc96853e1f4978f32cf97/AAC_data_Publish.xlsx
sha256: ab664216e7f932b3dafcb4395c01e40ed1528c146d964b7642b22aa4f479113e
other_columns: ignore
size: 131 rows, of 5 studies
licence: CC0
citation: Völker et al., "Sequential learning to accelerate discovery of alkali-activated binders"
# The five zeros lie in series whose other pastes barely hardened.
zero_strength: measured
# Every row is at 28 days. The solution's H2O follows from its oxides.
columns:
  - {header: Temperature (°C), kind: condition, role: condition, name: curing_temperature, unit: °C}
  - {header: LOI, kind: property, role: input, name: LOI, unit: '%'}
  - {header: SiO2, kind: property, role: input, name: SiO2, unit: '%'}
  - {header: Al2O3, kind: property, role: input, name: Al2O3, unit: '%'}
  - {header: Fe2O3, kind: property, role: input, name: Fe2O3, unit: '%'}
  - {header: MnO, kind: property, role: input, name: MnO, unit: '%'}
  - {header: MgO, kind: property, role: input, name: MgO, unit: '%'}
  - {header: CaO, kind: property, role: input, name: CaO, unit: '%'}
  - {header: Na2O, kind: property, role: input, name: Na2O, unit: '%'}
  - {header: K2O, kind: property, role: input, name: K2O, unit: '%'}
  - {header: TiO2, kind: property, role: input, name: TiO2, unit: '%'}
  - {header: P2O5, kind: property, role: input, name: P2O5, unit: '%'}
  - {header: SO3, kind: property, role: input, name: SO3, unit: '%'}
  - {header: Cl, kind: property, role: input, name: Cl, unit: '%'}
  - {header: Blaine fineness (cm2/g), kind: property, role: input, name: fineness, unit: cm²/g}
  - {header: d90 (µm), kind: property, role: input, name: d90, unit: µm}
  - {header: d50 (µm), kind: property, role: input, name: d50, unit: µm}
  - {header: Solution/Powder, kind: ingredient, role: input, name: solution_powder, material: activator, basis: binder, includes: group}
  - {header: SiO2 (mol-%), kind: property, role: input, name: solution_SiO2, unit: mol-%}
  - {header: Na2O (mol-%), kind: property, role: input, name: solution_Na2O, unit: mol-%}
  - {header: K2O (mol-%), kind: property, role: input, name: solution_K2O, unit: mol-%}
  - {header: Compressive strength (MPa), kind: result, role: target, name: compressive, unit: MPa, age: 28}
  - {header: Reference, kind: label, role: study}
