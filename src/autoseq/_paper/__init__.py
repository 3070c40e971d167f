"""Yu et al. 2022: the search for phrases, and every way in which the paper fine-tunes a network.

`prompted.fit` is all of its methods. The default method comes here only for
`searching.phrases_for_nameless_classes`.
"""
