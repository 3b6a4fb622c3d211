"""The Tagger: several actions are right."""
