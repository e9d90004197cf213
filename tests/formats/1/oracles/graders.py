def says_done(evidence):
    return "Done" in evidence.answer, "the answer must say Done"
