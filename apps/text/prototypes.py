"""Made-up replies of several kinds, none of them about a topic.

A sentence embedding mostly tells what a post is about, which is of no use in the next event. How near it lies to each
kind of reply tells what the post does.
"""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from pointproc.apps.text.embeddings import EmbeddingModel

_REPLIES = {
    "falsehood": """That is not true. | This is false. | Fake news. | It's a hoax. | You are lying. |
        That never happened. | This has been debunked. | Wrong.""",
    "correction": """No, he was not. | Actually it was somewhere else. | That is not what they said. |
        Police say there was no such thing. | That photo is old and from another event. |
        There was only one, not two. | Other reports say the opposite. | It isn't what you say it is.""",
    "doubt": """I don't believe it. | I doubt that. | Sounds fishy to me. | That makes no sense. |
        Yeah right, sure it did. | This story doesn't add up. | There is no evidence for that. | How convenient.""",
    "rebuke": """Stop spreading rumours. | Get your facts straight. | This is irresponsible journalism. |
        Don't report what is not confirmed. | Your headline is misleading. | Delete this tweet. |
        Stop speculating. | Stop trying to scare people.""",
    "verification": """Is this true? | Is this confirmed? | What is your source? | Do you have any proof? |
        How do you know that? | Are you sure? | Can anyone verify this? | Link please.""",
    "details": """Where did this happen? | How many people were there? | Any more details? |
        Do we know who did it? | When was this? | What does that mean? | Any update on this? | Why did they do that?""",
    "rhetorical": """What is wrong with people? | Are you stupid? | Who cares? | What is the world coming to? |
        When will it end? | What's your point?""",
    "assent": """Yes, it is true. | That's right. | I can confirm this. | I agree with you. | I saw it myself. |
        It has been confirmed. | Exactly. | It is on the news here too.""",
    "report": """Breaking news: police confirm the incident. | Officials say several people are involved. |
        Update: more details are emerging. | According to reports, it happened this morning. |
        Witnesses describe what they saw. | Live coverage here.""",
    "sympathy": """So sad. | My thoughts and prayers are with the families. | Rest in peace. | Stay safe everyone. |
        I hope they are all okay. | This is terrible news.""",
    "shock": """Oh my god. | Wow. | This is crazy. | Unbelievable! | What the hell. | That's scary.""",
    "anger": """They should be punished. | These people are evil. | This is disgusting. | Cowards. |
        The government must do something. | They will pay for this.""",
    "insult": """You are an idiot. | Shut up. | You have no idea what you are talking about. | You are a racist. |
        Go away troll. | You missed my point.""",
    "chat": """Thanks for sharing. | Haha, that's funny. | Good work. | Okay, fair enough. | Sorry, my mistake. |
        Have a nice day.""",
}


@lru_cache(maxsize=2)
def directions(model: EmbeddingModel) -> dict[str, NDArray[np.float32]]:
    """For each kind of reply, the unit vector that sets it apart from the others in the embeddings of `model`."""
    centres = np.array([model.embed(replies.split("|")).mean(axis=0) for replies in _REPLIES.values()])
    centres -= centres.mean(axis=0)
    return dict(zip(_REPLIES, centres / np.linalg.norm(centres, axis=1, keepdims=True), strict=True))
