"""A Chinese word is left out where the sentence needs it, and nowhere else. The sentences are model-written."""

import re
from functools import cache

import pytest

import gecforge
from gecforge.pipelines.generators.recipes import load_recipe, with_only_rule

DRAWS = 20


@cache
def corruptor(rule):
    return gecforge.Corruptor(recipe=with_only_rule(load_recipe("default", "zh"), f"missing-{rule}"))


def omissions(rule, marked):
    """What the rule makes of the whole sentence, and the sentence without its bracketed word."""
    right = re.sub(r"[()]", "", marked)
    made = {corruptor(rule)([right], epoch)["text"][0].as_py() for epoch in range(DRAWS)}
    return made, re.sub(r"\(.*\)", "", marked)


@pytest.mark.parametrize(
    ("rule", "marked"),
    [
        ("particle", "我们遇到了很重要(的)问题。"),
        ("particle", "你喜欢什么样(的)学生。"),
        ("particle", "他高兴(地)说：“我来了。”"),
        ("preposition", "会议将(在)北京举行。"),
        ("preposition", "(对)刚来的学生来说，这很难。"),
        ("preposition", "我们要(把)这些问题作为重点。"),
        ("copula", "这(是)我的名片。"),
        ("locative", "在他的帮助(下)，我学会了游泳。"),
        ("measure", "她是一(位)非常认真的老师。"),
        ("correlative", "他什么(都)不知道。"),
        ("verb", "这本书很(有)意思。"),
        ("verb", "他终于意识(到)自己错了。"),
        ("noun", "谈判取得了重要(进展)。"),
    ],
)
def test_a_needed_word_is_left_out(rule, marked):
    made, wrong = omissions(rule, marked)
    assert wrong in made


@pytest.mark.parametrize(
    ("rule", "marked"),
    [
        ("particle", "这件事产生了很大(的)影响。"),
        ("particle", "我(的)妈妈是医生。"),
        ("particle", "据警方公布(的)数据，事故减少了。"),
        ("particle", "我们解决(了)这个问题。"),
        ("preposition", "(在)这种情况下，我们只能等待。"),
        ("preposition", "利率(比)去年下降了。"),
        ("locative", "案件仍在调查(中)。"),
        ("measure", "飞机飞了9(个)小时。"),
        ("verb", "遇(到)难题不要怕。"),
    ],
)
def test_a_word_that_may_go_unsaid_stays(rule, marked):
    made, still_right = omissions(rule, marked)
    assert still_right not in made
