# shellcheck shell=sh disable=SC2034 # sourced from the top folder
# debian/changelog is where the version, its date and the maintainer are kept.
changelog=packaging/debian/changelog
VERSION=$(sed -n '1s/.*(\(.*\)-.*).*/\1/p' $changelog)
RELEASE=${RELEASE:-$(sed -n '1s/.*(.*-\(.*\)).*/\1/p' $changelog)}
signature=$(sed -n '/^ -- /{s///p;q}' $changelog)
MAINTAINER=${signature%%  *}
SOURCE_DATE_EPOCH=${SOURCE_DATE_EPOCH:-$(date -d "${signature##*  }" +%s)}
export VERSION RELEASE MAINTAINER SOURCE_DATE_EPOCH
