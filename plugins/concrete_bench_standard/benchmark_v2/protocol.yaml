# Papers cite this version. Other tasks, folds or baseline predictions make a new one.
title: concrete_bench benchmark v2
baseline: catboost
tracks:
  unseen_mixes:
    title: unseen mixes
    validator: {name: by_mix, options: {folds: 5}}
  unseen_laboratory:
    title: an unseen laboratory
    validator: {name: by_study, options: {folds: 5}}
  three_mixes_known:
    title: a new laboratory with three mixes known
    validator: {name: by_study, options: {folds: 5, known: 3}}
# The slowest first, so that the cores finish together.
datasets:
  global_scm:
    targets: [compressive, splitting, flexural, modulus, chloride]
    # Yeh's paper of 1998, whose rows count in yeh.
    untested_studies: ['https://doi.org/10.1016/s0008-8846(98)00165-3']
  yeh: {targets: [compressive]}
  boxcrete: {targets: [compressive]}
  natural_fibre_rac: {targets: [compressive, splitting]}
  aab_binders: {targets: [compressive]}
  onepart_geopolymer: {targets: [compressive]}
  # Its compressive strengths fail the data check.
  slump: {targets: [slump, flow]}
  alkali_activated: {targets: [compressive]}
