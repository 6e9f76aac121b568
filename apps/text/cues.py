"""English words and phrases that signal a stance whatever the topic.

A few thousand labelled posts show each such word only a handful of times. Pooling words of like meaning into one
feature lets the model learn a weight for the group, which then carries over to words and events that it has not seen.
Entries are one or two tokens as `tokens.tokenize` gives them (lower case, no apostrophes), with `_` between two.
"""

_GROUPS = {
    "negation": """not no never nothing none nobody neither nor nope nah isnt wasnt arent werent didnt doesnt dont
        hasnt havent hadnt aint cant cannot couldnt wouldnt wont""",
    "negated_fact": """isnt wasnt arent werent didnt doesnt hasnt hadnt is_not was_not are_not were_not did_not does_not
        has_not its_not thats_not theyre_not hes_not shes_not not_a not_an not_the is_no was_no theres_no are_no
        were_no no_it no_its no_they no_he no_she no_that no_there""",
    "falsehood": """false fake faked hoax untrue lie lies lying lied liar liars bullshit bs bollocks rubbish nonsense
        crap fabricated fabrication debunked debunk myth wrong incorrect inaccurate misleading misinformation
        disinformation propaganda photoshopped photoshop doctored staged bogus baseless unfounded satire snopes scam
        fraud horseshit hogwash disproved disproven refuted denied denies retract retracted correction
        not_true isnt_true made_up not_real no_evidence no_proof never_happened fakenews""",
    "doubt": """doubt doubtful unlikely skeptical sceptical suspicious dubious fishy unconfirmed unverified speculation
        speculate speculating speculative rumor rumors rumour rumours assume assuming assumption assumptions allegedly
        alleged supposedly conflicting dont_believe not_sure not_confirmed dont_think not_buying dont_buy no_way
        yeah_right so_called""",
    "rebuke": """stop irresponsible shame shameful ridiculous disgraceful delete misleading spreading sensationalism
        sensationalist journalism headline your_facts facts_straight fact_check bias biased idiot idiots stupid moron
        dumb ignorant shut fuck_off""",
    "contrast": "but actually however although though yet except rather instead only just still even",
    "evidence": """source sources proof evidence confirm confirmation confirmed verify verified link citation cite
        official officially facts fact details clarify explain prove""",
    "truth": "true real really sure serious seriously correct accurate legit certain",
    "question_word": "what why how who where when which whats whos wheres hows",
    "inversion": """is_this is_that is_it is_there is_he is_she are_they are_you are_we are_there are_these was_it
        was_he was_she was_that was_this was_there were_they were_there do_you do_we do_they does_it does_this does_that
        does_he does_anyone did_you did_they did_he did_she did_it can_you can_we can_someone can_anyone could_you
        has_this has_it has_that has_anyone have_you have_they any_news any_word any_more any_idea any_info any_update
        anyone_know how_do how_did how_many how_come""",
    "curiosity": """wonder wondering curious confused unclear to_know i_thought wait huh eh please pls plz anyone
        anybody""",
    "report": """breaking update report reports reported reporting according says say said confirms confirmed
        announces announced officials developing live latest via news statement""",
    "repost": "rt mt via “ ”",
    "assent": """yes yep yup yeah agree agreed exactly indeed absolutely definitely correct its_true thats_true so_true
        youre_right thats_right well_said can_confirm""",
    "sympathy": """rip pray prayers praying thoughts condolences sad tragic tragedy heartbreaking heart horrible
        terrible awful horrific safe families family victims god bless peace hope hopefully sorry""",
    "shock": "omg wow wtf damn jesus shit holy oh unbelievable shocking crazy insane scary whoa",
    "laughter": "lol lmao lmfao haha hahaha rofl funny joke hilarious 😂 🤣",
    "thanks": "thanks thank thx good great nice love glad",
    "first_person": "i im ive id me my",
    "second_person": "you your youre u ur",
    "hedge": "maybe perhaps probably possibly might may could seems seem guess think if would",
    "removed": "[deleted] [removed]",
}

CUES: dict[str, frozenset[str]] = {name: frozenset(words.split()) for name, words in _GROUPS.items()}

_AUXILIARIES = "is are was were do does did can could has have will would should any isnt wasnt arent didnt doesnt"

# Words that say most when they come first.
OPENINGS: dict[str, frozenset[str]] = {
    "question_word": CUES["question_word"],
    "auxiliary": frozenset(_AUXILIARIES.split()),
    "negation": CUES["negation"],
}
