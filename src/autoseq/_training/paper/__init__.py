"""AutoSeq (Yu et al. 2022) and the paper's baselines.

    Eq. 1         a phrase's score             `score_encoded` in `_backbones/t5/scoring.py`
    Eq. 2 and 3   one beam for each class      `beam_search` in `../search/beam.py`
    Eq. 4         contrastive re-ranking       `contrasts` in `../search/reranking.py`
    Section 3.2   the top n mappings           `top_mappings` in `../search/mappings.py`
    Appendix B    fine-tuning and selection    `tuning/appendix_b.py`, or in short `tuning/quick.py`

`fit.fit` runs these steps in order, with the settings in `presets`, and `steadying` then uses any
unlabelled rows. `blanks` fits the tasks that have no classes, such as ReCoRD and WSC.
"""
