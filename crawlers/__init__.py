"""Scrapy spiders and page extractors, which turn sites into documents."""
