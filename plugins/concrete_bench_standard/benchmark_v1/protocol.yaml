# Papers cite this version. Other tasks, folds or baseline predictions make a new one.
title: concrete_bench benchmark v1
folds: 5
repeats: 3
baseline: catboost
tasks:
  - name: yeh
    dataset: yeh
    target: compressive
    fingerprint: 'd9cbe1834c4125ab'
  - name: boxcrete
    dataset: boxcrete
    target: compressive
    fingerprint: '5aa8e7c0415e0a69'
  - name: slump
    dataset: slump
    target: compressive
    fingerprint: 'ab85b6f10cc4c973'
  - name: alkali_activated
    dataset: alkali_activated
    target: compressive
    fingerprint: '681e1043d8fb4fae'
  - name: global_scm_compressive
    dataset: global_scm
    target: compressive
    fingerprint: '27a7379e4e587109'
  - name: global_scm_splitting
    dataset: global_scm
    target: splitting
    fingerprint: '8153884897d8470b'
  - name: global_scm_flexural
    dataset: global_scm
    target: flexural
    fingerprint: '2db9404dcfcc4b74'
cautions:
  - monotone was developed on these data sets, so expect it to do less well on others.
  - >-
    The three global_scm tasks share one table, which so has three sevenths of the score, and 122
    of its rows are also in yeh.
