# Every material that concrete_bench knows. A laboratory adds its own, or changes figures, in
# conf/materials.yaml of its working folder, under the same keys; docs/data.md has an example.
#
#   class        cement, addition, water, fine_aggregate, coarse_aggregate, admixture, activator,
#                fibre, air, or ingredient for one of which nothing is known
#   kind         of an addition: hydraulic, pozzolanic or filler
#   density      in kg a litre
#   co2          in kg CO₂e a kg, cradle to gate
#   price        for a kg
#   solids       the share of an admixture's or activator's mass that is not water
#   also_called  its names in headers, spelt as in vocabulary.yaml. A word that several materials
#                share, such as glass, is settled by the other words or by the amounts; the first
#                material is the likeliest.
#
# A material with no density has that of the entry which is named after its class. With no CO₂
# factor, it has the highest in its class. A price that is not here is asked for.
format: 2
currency: USD

sources:
  - &survey Survey of 49 studies in Xie et al., Journal of Cleaner Production, 2020
  - &mpa Mineral Products Association, Fact Sheet 18, 2025
  - &ice3 Inventory of Carbon and Energy, version 3
  - &ice4 Inventory of Carbon and Energy, version 4
  - &efca EFCA, in the Inventory of Carbon and Energy, version 4
  - &alsalman Alsalman et al., Cleaner Environmental Systems 3, 100047, 2021
  - &boxcrete BOxCrete (Baten et al., arXiv:2603.21525)
  - &prices BOxCrete, after USGS 2023, RS Means and PCA
  - &crc CRC Handbook of Chemistry and Physics, for the pure mineral
  - &fibres Table 2 of doi:10.1007/s40069-015-0117-4
  - &nova nova-Institute, Carbon Footprint and Sustainability of Different Natural Fibres, 2019; the top of its range
  - &volker Median of the tables of Völker et al., Journal of Cleaner Production, 2023

materials:
  # ---- Cement

  # Portland cement, CEM I.
  cement:
    class: cement
    density: {value: 3.15, source: *survey}
    co2: {value: 0.84, source: *mpa}
    price: {value: 0.12, source: *prices}
    also_called: [
      cements, opc, portland, cem, cem i, cemt, pc, clinker, cemento, cimento, ciment, zement,
      水泥, 硅酸盐水泥, 普通硅酸盐水泥, цемент*, портландцемент*, çimento*, semen]
  blended_cement:
    class: cement
    price: {value: 0.12, source: *prices}
    also_called: [
      ppc, psc, pcc, plc, cem ii, cem iii, cem iv, cem v, cem vi, type il, type ip, type is, type it,
      portland slag cement, portland pozzolana cement, portland limestone cement, pozzolana cement,
      composite cement]

  # ---- Additions

  # Published CO₂ figures vary fourfold, by how much of steelmaking they charge to the slag.
  slag:
    class: addition
    kind: hydraulic
    density: {value: 2.90, source: *survey}
    co2: {value: 0.155, source: *mpa}
    price: {value: 0.09, source: *prices}
    also_called: [
      slag cement, furnace slag, blast furnace, granulated, ggbs, ggbfs, ggbf, gbfs, gbs, bfs, bf slag,
      escoria, alto horno, alto forno, laitier, haut fourneau, hüttensand, hüttensandmehl,
      矿渣, 矿粉, 矿渣粉, 高炉矿渣, 高炉矿渣粉, 高炉炉渣, 炉渣, 爐石, шлак*, доменн*, cüruf*, yüksek fırın, terak]
  fly_ash:
    class: addition
    kind: pozzolanic
    density: {value: 2.30, source: *survey}
    co2: {value: 0.008, source: *ice3}
    price: {value: 0.04, source: *prices}
    also_called: [
      fly ashes, pfa, pulverised fuel ash, pulverized fuel ash, f ash,
      ceniza volante, cenizas volantes, cinza volante, cinzas volantes, cendres volantes, flugasche,
      粉煤灰, 飞灰, 飛灰, зола, золы, зола уноса, зола унос, uçucu kül, abu terbang]
  silica_fume:
    class: addition
    kind: pozzolanic
    density: {value: 2.20, source: *survey}
    co2: {value: 0.014, source: *alsalman}
    also_called: [
      silica fumes, micro silica, csf,
      humo de sílice, microsílice, sílica ativa, microssílica, fumée de silice, silikastaub,
      硅灰, 硅粉, 微硅粉, микрокремнезем*, silis dumanı, silika dumanı, mikrosilika]
  metakaolin:
    class: addition
    kind: pozzolanic
    density: {value: 2.60, source: *survey}
    co2: {value: 0.33, source: *alsalman}
    also_called: [metakaolinite, mk, metacaolín, metacaulim, 偏高岭土, метакаолин*]
  bagasse_ash:
    class: addition
    kind: pozzolanic
    density: {value: 2.30, source: *survey}
    also_called: [
      bagasse, sugar cane, scba, sba,
      bagazo, ceniza de bagazo, bagaço, cinza de bagaço, 甘蔗渣灰, abu ampas tebu]
  # As a powder.
  limestone:
    class: addition
    kind: filler
    density: {value: 2.70, source: *ice3}
    co2: {value: 0.032, source: *ice3}
    also_called: [
      limestone powder, limestone filler, lsp, calcium carbonate, caco3,
      filler calizo, fíler calcário, filler calcaire, kalksteinmehl,
      石灰石粉, известняковая мука, kalker tozu, kireçtaşı tozu, serbuk kapur]
  rice_husk_ash:
    class: addition
    kind: pozzolanic
    density: {value: 2.10, source: *survey}
    also_called: [rha, rice husk, cascarilla de arroz, casca de arroz, 稻壳灰, abu sekam, abu sekam padi]
  palm_oil_fuel_ash:
    class: addition
    kind: pozzolanic
    density: {value: 2.34, source: *survey}
    also_called: [pofa, palm oil ash, palm ash]
  plant_ash:
    class: addition
    kind: pozzolanic
    also_called: [
      wood ash, sawdust ash, biomass ash, corn cob ash, straw ash, wheat straw ash, leaf ash,
      bamboo leaf ash, shell ash, coconut shell ash, groundnut shell ash, husk ash, peel ash]
  calcined_clay:
    class: addition
    kind: pozzolanic
    density: {value: 2.60, source: "As metakaolin, in the survey of Xie et al., 2020"}
    also_called: [calcined kaolin, calcined shale, limestone calcined clay, lc2, arcilla calcinada, 煅烧黏土]
  zeolite:
    class: addition
    kind: pozzolanic
    also_called: [zeolita, zeolit, clinoptilolite, 沸石, 沸石粉]
  glass_powder:
    class: addition
    kind: pozzolanic
    also_called: [glass, ground glass, wgp, polvo de vidrio, 玻璃粉, 玻璃]
  nano_silica:
    class: addition
    kind: pozzolanic
    density: {value: 2.20, source: *crc}
    also_called: [nano sio2, colloidal silica, nanosílice, 纳米二氧化硅]
  pozzolan:
    class: addition
    kind: pozzolanic
    also_called: [pozzolans, pozzolana, natural pozzolan, volcanic ash, trass, diatomite, puzolana, 火山灰]
  stone_powder:
    class: addition
    kind: filler
    density: {value: 2.70, source: "As limestone powder, in the Inventory of Carbon and Energy, version 3"}
    also_called: [marble, granite, dolomite, basalt powder, rock powder, eggshell, 石粉]
  quartz_powder:
    class: addition
    kind: filler
    density: {value: 2.65, source: *crc}
    also_called: [quartz, silica flour, silica powder, ground quartz, quarzmehl, 石英粉]
  kiln_dust:
    class: addition
    kind: filler
    also_called: [cement kiln dust, ckd, bypass dust, cement bypass dust]
  lime:
    class: addition
    density: {value: 2.2, source: *crc}
    also_called: [hydrated lime, quicklime, cal hidratada, 石灰, известь, kireç, kapur]
  gypsum:
    class: addition
    density: {value: 2.32, source: *crc}
    also_called: [anhydrite, phosphogypsum, yeso, 石膏]
  steel_slag_powder:
    class: addition
    also_called: [steel slag, 钢渣]
  filler:
    class: addition
    kind: filler
    density: {value: 2.70, source: "As limestone powder, in the Inventory of Carbon and Energy, version 3"}
    also_called: [fillers]
  addition:
    class: addition
    density: {value: 2.30, source: "As fly ash, in the survey of Xie et al., 2020"}
    also_called: [
      additions, ash, ashes, scm, scms, powder, powders, flour, dust, clay, kaolin, red mud,
      mineral admixture, mineral admixtures, supplementary cementitious, ceniza, cinza, polvo,
      灰, 粉, 掺合料, мука, kül, külü, toz, tozu, abu]

  # ---- Water

  water:
    class: water
    density: {value: 1.0, source: By definition}
    co2: {value: 0.0008, source: *ice3}
    price: {value: 0.002, source: *prices}
    also_called: [
      mixing water, free water, tap water, agua, eau, wasser,
      水, 用水, 拌合水, 拌和水, вода, воды, su, suyu, karışım suyu]
  ice:
    class: water
    also_called: [hielo, gelo, eis, 冰]
  wash_water:
    class: water
    also_called: [recycled water, reclaimed water, grey water, slurry water, waste water, restwasser]
  added_water:
    class: water
    co2: {value: 0.0008, source: *ice3}
    price: {value: 0.002, source: *prices}
    also_called: [additional water, extra water, water added, trim water, 附加水]
  # The free water that an aggregate brings with it.
  moisture:
    class: water
    co2: {value: 0, source: It comes with the aggregate}
    price: {value: 0, source: It comes with the aggregate}

  # ---- Admixtures, as liquids

  superplasticizer:
    class: admixture
    density: {value: 1.10, source: *boxcrete}
    co2: {value: 1.88, source: *efca}
    price: {value: 3.00, source: *prices}
    also_called: [
      superplasticizers, superplasticiser, superplasticisers, superplastic, sp,
      hrwr, hrwra, hwra, wr hr, pce, polycarboxylate, high range water reducer, high range water reducing,
      superplastificante, superplastifiant, fließmittel,
      减水剂, 高效减水剂, 高性能减水剂, 超塑化剂, 減水劑, суперпластификатор*, süperakışkanlaştırıcı, superplastisizer]
  plasticizer:
    class: admixture
    co2: {value: 1.88, source: *efca}
    also_called: [
      plasticiser, water reducer, water reducing, wra, wr, mrwr, mrwra, plastificante, пластификатор*,
      akışkanlaştırıcı]
  air_entrainer:
    class: admixture
    co2: {value: 0.527, source: *efca}
    also_called: [ae, aea, air entraining, air entrainment, 引气剂]
  retarder:
    class: admixture
    co2: {value: 1.31, source: *efca}
    also_called: [retarding, retardante, 缓凝剂]
  accelerator:
    class: admixture
    co2: {value: 2.28, source: *efca}
    also_called: [accelerating, acc, accel, calcium chloride, acelerante]
  viscosity_modifier:
    class: admixture
    also_called: [vma, viscosity modifying, stabiliser, stabilizer]
  admixture:
    class: admixture
    density: {value: 1.10, source: "As superplasticizer, in BOxCrete (Baten et al., arXiv:2603.21525)"}
    also_called: [
      admixtures, admix, additive, additives, agent, adm, chemical admixture, defoamer,
      shrinkage reducing, reducer, shrinkage reducer, sra, expansive, sap, superabsorbent, foaming, latex,
      aditivo, adjuvant, zusatzmittel, 外加剂, 膨胀剂, добавк*, katkı*, bahan tambah]

  # ---- Aggregates

  coarse_aggregate:
    class: coarse_aggregate
    density: {value: 2.67, source: *survey}
    co2: {value: 0.0075, source: *ice4}
    price: {value: 0.015, source: *prices}
    also_called: [
      coarse, coarse agg, coarse aggregates, course aggregate, cagg, c aggregate, gravel, stone, stones,
      crushed stone, limestone, granite, basalt, dolomite, rock,
      grueso, grava, graúdo, brita, gravier, gravillon, gravillons, kies, splitt,
      粗骨料, 粗集料, 石子, 碎石, 石, 卵石, щебень, щебня, гравий, крупный заполнитель,
      iri agrega, kaba agrega, çakıl, kırma taş, mıcır, kerikil, agregat kasar, batu pecah]
  fine_aggregate:
    class: fine_aggregate
    density: {value: 2.62, source: *survey}
    co2: {value: 0.0075, source: *ice4}
    price: {value: 0.02, source: *prices}
    also_called: [
      fine, fine agg, fine aggregates, fagg, f aggregate, sand, sands, river sand, silica sand, quartz sand,
      manufactured sand, m sand, crushed sand, limestone, quartz, granite, quarry dust, crusher dust,
      fino, arena, miúdo, areia, sable,
      细骨料, 细集料, 細骨料, 砂, 砂子, 沙, 沙子, 河砂, песок, песка, мелкий заполнитель,
      ince agrega, kum, pasir, agregat halus]
  # Natural aggregate whose size is not said, or all sizes together.
  aggregate:
    class: coarse_aggregate
    co2: {value: 0.0075, source: *ice4}
    price: {value: 0.015, source: *prices}
    also_called: [
      aggregates, agg, aggr, agregado, agregados, árido, áridos, granulat, granulats, gesteinskörnung,
      骨料, 集料, заполнител*, agrega*, agregat]
  recycled_coarse_aggregate:
    class: coarse_aggregate
    density: {value: 2.44, source: *survey}
    co2: {value: &recycled 0.0061, source: *ice4}
    also_called: [
      rca, ra, rap, rac aggregate, recycled concrete, recycled, reciclado, reciclada, recyclé, 再生,
      вторичн*, geri dönüşüm, daur ulang, recycled aggregate]
  recycled_fine_aggregate:
    class: fine_aggregate
    density: {value: 2.44, source: "As recycled coarse aggregate, in the survey of Xie et al., 2020"}
    co2: {value: *recycled, source: *ice4}
    also_called: [
      rfa, fra, ra, recycled concrete, recycled, reciclado, reciclada, recyclé, 再生, вторичн*,
      geri dönüşüm, daur ulang]
  slag_aggregate:
    class: coarse_aggregate
    co2: {value: 0.063, source: "Secondary aggregate, in the Inventory of Carbon and Energy, version 4"}
    also_called: [slag, steel slag, eaf slag, furnace slag, blast furnace, bfs, air cooled, 钢渣]
  slag_sand:
    class: fine_aggregate
    co2: {value: 0.063, source: "Secondary aggregate, in the Inventory of Carbon and Energy, version 4"}
    also_called: [
      slag, steel slag, copper slag, bottom ash, furnace slag, blast furnace, granulated, gbfs, gbs, bfs,
      air cooled]
  crumb_rubber:
    class: fine_aggregate
    density: &rubber {value: 1.15, source: "Texas Department of Transportation; the middle of its range for tyre chips"}
    co2: &tyres {value: 0.124, source: "Institute for Environmental Research and Education, Carbon Footprint of USA Rubber Tire Recycling, 2009"}
    also_called: [rubber, rubber powder, crumb, tyre, tire, caucho, borracha, 橡胶, karet]
  rubber_chips:
    class: coarse_aggregate
    density: *rubber
    co2: *tyres
    also_called: [rubber, tyre, tire, caucho, borracha, 橡胶, karet]
  lightweight_aggregate:
    class: coarse_aggregate
    density: &lightweight {value: 1.25, source: "Norlite's data sheet, for dry expanded shale"}
    co2: &expanded {value: 0.335, source: "Expanded clay, in the Inventory of Carbon and Energy, version 4"}
    also_called: [
      lwa, lightweight, expanded clay, expanded shale, leca, pumice, scoria, palm shell,
      palm kernel shell, coconut shell, 陶粒, керамзит*]
  lightweight_sand:
    class: fine_aggregate
    density: *lightweight
    co2: *expanded
    also_called: [
      lwa, lightweight, expanded clay, expanded shale, pumice, perlite, vermiculite, cenosphere,
      cenospheres, eps, 陶砂]
  other_fine_aggregate:
    class: fine_aggregate
    also_called: [foundry sand, glass, ceramic, brick, marble, plastic, pet, shell, 玻璃]
  other_coarse_aggregate:
    class: coarse_aggregate
    also_called: [glass, ceramic, brick, marble, plastic, pet, shell, 玻璃]

  # ---- Activators

  # The density is that of the usual solution, and the CO₂ that of the solid, which is the most.
  sodium_hydroxide:
    class: activator
    density: {value: 1.39, source: "Laliberté, Journal of Chemical and Engineering Data 54, 1725, 2009; at 12.5 M"}
    co2: {value: 1.915, source: *alsalman}
    also_called: [naoh, hydroxide, sh, caustic soda, 氢氧化钠]
  # As a solution.
  sodium_silicate:
    class: activator
    density: {value: 1.53, source: *volker}
    co2: {value: 0.36, source: *alsalman}
    solids: {value: 0.41, source: *volker}
    also_called: [na2sio3, silicate, water glass, 水玻璃]
  activator:
    class: activator
    density: {value: 1.53, source: "As sodium silicate, in the tables of Völker et al., 2023"}
    also_called: [activators, alkali, alkaline, koh, potassium hydroxide, metasilicate, 激发剂]

  # ---- Fibres

  steel_fibre:
    class: fibre
    density: {value: 7.8, source: *fibres}
    co2: {value: 2.16, source: "Wire rod, in the Inventory of Carbon and Energy, version 4"}
    also_called: [steel, 钢纤维]
  polypropylene_fibre:
    class: fibre
    density: {value: 0.90, source: *fibres}
    co2: {value: 3.43, source: "Oriented film, in the Inventory of Carbon and Energy, version 3"}
    also_called: [polypropylene, pp, ppf]
  glass_fibre:
    class: fibre
    density: {value: 2.7, source: *fibres}
    co2: {value: 2.5, source: *nova}
    also_called: [glass]
  basalt_fibre:
    class: fibre
    density: {value: 2.7, source: "As glass fibre, in Table 2 of doi:10.1007/s40069-015-0117-4"}
    also_called: [basalt]
  synthetic_fibre:
    class: fibre
    also_called: [pva, polyethylene, uhmwpe, nylon, polyester, aramid, carbon fibre, carbon fiber, plastic, pet]
  plant_fibre:
    class: fibre
    co2: {value: 0.55, source: *nova}
    also_called: [natural fibre, natural fiber, jute, sisal, coir, hemp, flax, kenaf]
  fibre:
    class: fibre
    density: {value: 1.3, source: "As jute, in Table 2 of Advances in Civil Engineering, 2019, 5185806"}
    also_called: [fibres, fiber, fibers, vf, fvol, fibra, fibras, fasern, 纤维, фибр*, волокн*, lif, lifi, serat]

  # ---- The rest

  air:
    class: air
    also_called: [
      air content, entrained air, entrapped air, total air, target air, design air, aire, luftgehalt, 含气量]
  ingredient:
    class: ingredient
    density: {value: 2.62, source: "As sand, in the survey of Xie et al., 2020"}
