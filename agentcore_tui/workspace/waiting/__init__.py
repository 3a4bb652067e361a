"""The shells that wait for an answer: noticing their questions, and answering them."""
